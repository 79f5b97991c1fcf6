#include "host/stream/runtime/describe.hpp"

#include <sstream>

#include "host/column/text.hpp"
#include "host/ops/common/option_names.hpp"

namespace tenon::detail {
namespace {

std::string names_in(const Side& side, const std::vector<int>& columns) {
  std::string names;
  for (const int column : columns)
    names.append(names.empty() ? "" : ", ").append(side.field(column).name());
  return names;
}

std::string state_of(const StreamPlan& plan, int index) {
  const StreamSide& side = plan.sides[index];
  if (plan.options.function) return "stream; the function keeps what it needs";
  if (plan.is_versioned())
    return index == 0 ? "stream; keeps a record until its version must have come"
                      : "versioned table; keeps the versions that a record can still need";
  if (side.is_table)
    return "table; keeps the latest record of each " + names_in(side.input, side.primary_key);
  if (plan.window) return "stream; keeps a record until its window closes";
  if (plan.sides[1 - index].is_table && !plan.is_changelog()) return "stream; keeps nothing";
  return "stream; keeps every record, so state grows with the stream";
}

std::string describe_join(const StreamPlan& plan) {
  const StreamOptions& options = plan.options;
  std::string text = options.function ? "co-process function" : name_of(options.how) + " join";
  if (plan.window)
    text += ", from " + spelt(*options.before) + " before to " + spelt(*options.after) + " after";
  if (options.grace) text += ", grace " + spelt(*options.grace);
  return plan.is_changelog() ? text + ", as a changelog" : text;
}

}  // namespace

std::string describe_topology(const StreamPlan& plan, const Outlets& outlets, bool as_dot) {
  std::array<std::array<std::string, 3>, 2> paths;
  for (const int i : {0, 1}) {
    const Side& side = plan.sides[i].input;
    paths[i] = {
        side.role + ": " + side.source->name() + "; reads " + names_in(side, plan.sides[i].read),
        "key by " + names_in(side, side.keys) +
            (plan.options.time ? "; time " + side.field(side.time).name() : ""),
        state_of(plan, i)};
  }
  std::ostringstream text;
  if (!as_dot) {
    for (const auto& [source, key, state] : paths)
      text << source << "\n  -> " << key << "\n  -> " << state << '\n';
    text << describe_join(plan) << "; on the CPU\n";
    for (const auto& [role, name] : outlets) text << "  -> " << role << ": " << name << '\n';
    return std::move(text).str();
  }
  text << "digraph stream {\n  node [shape=box];\n  join " << dot_label(describe_join(plan));
  for (const int i : {0, 1}) {
    const std::string& role = plan.sides[i].input.role;
    for (const int step : {0, 1, 2})
      text << "  " << role << step << ' ' << dot_label(paths[i][step]);
    text << "  " << role << "0 -> " << role << "1 -> " << role << "2 -> join;\n";
  }
  for (std::size_t i = 0; i < outlets.size(); ++i)
    text << "  out" << i << ' ' << dot_label(outlets[i].first + ": " + outlets[i].second)
         << "  join -> out" << i << ";\n";
  return std::move(text).str() + "}\n";
}

}  // namespace tenon::detail
