// Python's keyword arguments, read into the library's option structs.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "host/exec/plan/source.hpp"
#include "host/ops/common/option_names.hpp"
#include "host/ops/common/quantities.hpp"
#include "tenon/tenon.hpp"

namespace tenon::python {

namespace nb = nanobind;

/// A library option as Python spells it: a keyword, such as `device="cpu"`.
inline std::string as_keyword(const Message::Part& option) {
  static const std::map<std::string, std::string> irregular = {
      {"column_names", "columns="},
      {"condition", "where="},
      {"span", "span=, or both left_span= and right_span="},
      {"types", "types= in tenon.open"},
      {"decimal_mark", "decimal= in tenon.open"},
      {"nulls", "nulls= in tenon.open"},
      {"date_order", "date_order= in tenon.open"},
      {"row_group_rows", "row_group_size="},
      {"window", "window=, or both before= and after="}};
  if (const auto found = irregular.find(option.text); found != irregular.end())
    return found->second;
  if (option.text.ends_with("()")) return option.text;
  if (option.text == "header") return option.value == "true" ? "header=True" : "header=False";
  if (option.value == "\\" || option.value == "\"")
    return option.text + "='" + (option.value == "\\" ? "\\\\" : "\"") + "'";
  const bool is_bare = option.value.find_first_not_of("0123456789") == std::string::npos;
  return option.text + '=' + (is_bare ? option.value : '"' + option.value + '"');
}

class Settings {
 public:
  explicit Settings(nb::dict given) : given_(std::move(given)) {}

  /// Leaves `target` as it is if the setting is absent or None.
  template <class Target>
  Settings& operator()(const char* name, Target& target) {
    known_.emplace_back(name);
    if (!given_.contains(name) || given_[name].is_none()) return *this;
    try {
      read(name, given_[name], target);
    } catch (const nb::cast_error&) {
      throw Error(ErrorKind::wrong_call,
                  std::string(name) + " cannot be " + nb::repr(given_[name]).c_str() +
                      (std::is_same_v<Target, std::string> ? ". It takes text" : ""));
    }
    return *this;
  }

  /// Those that several operators have.
  template <class Options>
  void read_common(Options& options) {
    (*this)("select", options.select)("limit", options.limit)("max_rows", options.max_rows);
    if constexpr (requires { options.on; })
      (*this)("on", options.on)("keys_as_text", options.keys_as_text);
    if constexpr (requires { options.nulls_equal; }) (*this)("nulls_equal", options.nulls_equal);
    if constexpr (requires { options.condition; }) (*this)("where", options.condition);
    if constexpr (requires { options.agg; }) (*this)("agg", options.agg);
    if constexpr (requires { options.indicator; }) (*this)("indicator", options.indicator);
    if constexpr (requires { options.suffix; }) (*this)("suffix", options.suffix);
    if constexpr (requires { options.normalize; }) (*this)("normalize", options.normalize);
    if constexpr (requires { options.how; }) (*this)("how", options.how);
    if constexpr (requires { options.source; })
      (*this)("source", options.source)("target", options.target);
  }

  Context read_context(const std::vector<Input>& inputs) {
    Context context{.gpu = 0};
    for (const Input& input : inputs) {
      if (const std::optional<int> gpu = detail::Source::of(input)->gpu()) context.gpu = gpu;
    }
    std::string device = "auto";
    std::optional<std::string> memory;
    (*this)("device", device)("threads", context.threads)("memory_limit", memory)("temp_dir",
                                                                                  context.temp_dir);
    detail::parse_device("device", device, context);
    if (memory) context.memory_limit = detail::parse_bytes("memory_limit", *memory);
    return context;
  }

  /// Refuses a setting that nothing has asked for.
  void finish() const {
    for (const auto [key, value] : given_) {
      const auto name = nb::cast<std::string>(key);
      detail::require_call(
          std::ranges::count(known_, name) > 0,
          "there is no option " + detail::quote(name) + "." + detail::suggestion(known_, name));
    }
  }

 private:
  template <class Target>
  static void read(const char* name, nb::handle value, Target& target) {
    if constexpr (std::is_enum_v<Target>) {
      target = detail::value_named(detail::names_of(target), name, nb::cast<std::string>(value));
    } else {
      target = nb::cast<Target>(value);
    }
  }
  template <class Item>
  static void read(const char* name, nb::handle value, std::optional<Item>& target) {
    if constexpr (std::is_same_v<Item, Distance>) {
      target = detail::parse_distance(name, nb::cast<std::string>(value));
    } else if constexpr (std::is_same_v<Item, ColumnPair>) {
      read(name, value, target.emplace(""));
    } else {
      read(name, value, target.emplace());
    }
  }
  static void read(const char* name, nb::handle value, std::vector<Distance>& target) {
    for (const std::string& one : nb::cast<std::vector<std::string>>(value))
      target.push_back(detail::parse_distance(name, one));
  }
  static void read(const char* name, nb::handle value, Normalize& target) {
    for (const std::string& one : nb::cast<std::vector<std::string>>(value))
      target.*detail::value_named(detail::names_of(target), name, one) = true;
  }
  static void read(const char* /*name*/, nb::handle value, ColumnPair& target) {
    std::tie(target.left, target.right) = nb::cast<std::pair<std::string, std::string>>(value);
  }
  template <class Pair>
    requires std::is_same_v<Pair, ColumnPair> || std::is_same_v<Pair, Selection>
  static void read(const char* /*name*/, nb::handle value, std::vector<Pair>& target) {
    for (const auto& [first, second] :
         nb::cast<std::vector<std::pair<std::string, std::string>>>(value))
      target.emplace_back(first, second);
  }

  nb::dict given_;
  std::vector<std::string> known_;
};

}  // namespace tenon::python
