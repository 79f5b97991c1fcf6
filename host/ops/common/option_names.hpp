// How plans, the command and Python spell the options' values.
#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "host/base/common.hpp"
#include "kernels/portable/time_options.hpp"
#include "tenon/files.hpp"
#include "tenon/graph.hpp"
#include "tenon/join.hpp"
#include "tenon/pairing.hpp"
#include "tenon/stream.hpp"
#include "tenon/time.hpp"

namespace tenon::detail {

template <class Enum>
using Names = std::vector<std::pair<std::string, Enum>>;

inline Names<How> names_of(How /*type*/) {
  return {{"inner", How::inner}, {"left", How::left}, {"right", How::right},
          {"full", How::full},   {"semi", How::semi}, {"anti", How::anti}};
}

inline Names<Validate> names_of(Validate /*type*/) {
  return {{"1:1", Validate::one_to_one},
          {"1:m", Validate::one_to_many},
          {"m:1", Validate::many_to_one}};
}

inline Names<Direction> names_of(Direction /*type*/) {
  return {{"backward", Direction::backward},
          {"forward", Direction::forward},
          {"nearest", Direction::nearest}};
}

inline Names<As> names_of(As /*type*/) {
  return {{"stream", As::stream}, {"table", As::table}, {"versioned", As::versioned}};
}

inline Names<Pairing> names_of(Pairing /*type*/) {
  return {{"distinct", Pairing::distinct}, {"ordered", Pairing::ordered}, {"all", Pairing::all}};
}

inline Names<Hint> names_of(Hint /*type*/) {
  return {{"auto", Hint::automatic}, {"uniform", Hint::uniform}, {"skewed", Hint::skewed}};
}

inline Names<Device> names_of(Device /*type*/) {
  return {{"auto", Device::automatic}, {"cpu", Device::cpu}, {"gpu", Device::gpu}};
}

inline Names<Format> names_of(Format /*type*/) {
  return {{"parquet", Format::parquet},
          {"csv", Format::csv},
          {"tsv", Format::tsv},
          {"jsonl", Format::jsonl},
          {"arrow", Format::arrow}};
}

inline Names<DateOrder> names_of(DateOrder /*type*/) {
  return {{"dmy", DateOrder::day_first}, {"mdy", DateOrder::month_first}};
}

inline Names<graph::Side> names_of(graph::Side /*type*/) {
  return {{"top", graph::Side::top}, {"bottom", graph::Side::bottom}};
}

inline Names<bool Normalize::*> names_of(Normalize /*type*/) {
  return {{"case", &Normalize::letter_case},
          {"space", &Normalize::space},
          {"unicode", &Normalize::unicode}};
}

/// As in "a|b|c".
template <class Enum>
std::string choices_in(const Names<Enum>& names) {
  std::string all;
  for (const auto& choice : names) all.append(all.empty() ? "" : "|").append(choice.first);
  return all;
}

template <class Enum>
Enum value_named(const Names<Enum>& names, const std::string& flag, const std::string& given) {
  const auto found = std::ranges::find(names, given, &Names<Enum>::value_type::first);
  if (found != names.end()) return found->second;
  throw Error(ErrorKind::wrong_call,
              flag + " takes " + choices_in(names) + ", not " + quote(given));
}

inline std::string spelt(const Distance& distance) {
  std::ostringstream text;
  text.precision(15);
  // Adding zero turns -0 into 0.
  text << distance.amount / (distance.has_unit ? 1e9 : 1) + 0.0 << (distance.has_unit ? "s" : "");
  return std::move(text).str();
}

inline std::string spelt(const kernels::TimeOptions& time) {
  if (time.pick == kernels::Pick::overlap) {
    const bool is_open = std::ranges::count(time.spans, kernels::SpanKind::half_open) > 0;
    return is_open ? "without their ends" : "with their ends";
  }
  if (time.pick == kernels::Pick::all)
    return "from " + spelt(*time.before) + " before to " + spelt(*time.after) + " after";
  constexpr std::array picks = {"", "backward", "forward", "nearest"};
  return std::string(picks.at(static_cast<std::size_t>(time.pick))) +
         (time.strict ? ", strict" : "") + (time.after ? ", within " + spelt(*time.after) : "") +
         (time.closest > 0 ? ", the " + std::to_string(time.closest) + " closest" : "");
}

/// Such as "left band join".
inline std::string join_title(const std::string& how,
                              const std::optional<kernels::TimeOptions>& time) {
  return how +
         (!time                              ? ""
          : time->is_asof()                  ? " as-of"
          : time->pick == kernels::Pick::all ? " band"
                                             : " overlap") +
         " join";
}

template <class Enum>
std::string name_of(Enum value) {
  const Names<Enum> names = names_of(value);
  const auto found = std::ranges::find(names, value, &Names<Enum>::value_type::second);
  return found == names.end() ? "none" : found->first;
}

}  // namespace tenon::detail
