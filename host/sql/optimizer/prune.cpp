#include "host/sql/optimizer/planner.hpp"

namespace tenon::detail::sql {
namespace {

/// Drops what a step makes and is not `wanted`, and gives what it then reads itself.
struct Reads {
  const ColumnSet& wanted;

  template <class Made>
  void keep_wanted(std::vector<Made>& made) const {
    std::erase_if(made, [&](const Made& one) { return !wanted.contains(one.column); });
  }

  Exprs values_of(std::vector<Assignment>& assignments) const {
    keep_wanted(assignments);
    Exprs values;
    for (const Assignment& one : assignments) values.push_back(one.value);
    return values;
  }

  Exprs operator()(const TableScan& /*scan*/) const { return {}; }
  Exprs operator()(const CommonScan& /*scan*/) const { return {}; }
  Exprs operator()(const Limit& /*limit*/) const { return {}; }
  Exprs operator()(Compute& compute) const { return values_of(compute.assignments); }

  Exprs operator()(Join& join) const {
    Exprs read = join.conditions;
    for (const ExprPair& key : join.keys) read.insert(read.end(), key.begin(), key.end());
    for (const int side : {0, 1}) append(read, join.times_of(side));
    if (!join.measures) return read;
    keep_wanted(*join.measures);
    for (const Measure& measure : *join.measures) {
      if (measure.operand) read.push_back(measure.operand);
    }
    return read;
  }

  Exprs operator()(CrossPairs& cross) const {
    Exprs read = cross.keys;
    read.push_back(cross.order);
    for (auto& member : cross.members)
      std::ranges::copy(values_of(member), std::back_inserter(read));
    return read;
  }

  Exprs operator()(const UserJoin& join) const {
    Exprs read = join.given[0];
    read.insert(read.end(), join.given[1].begin(), join.given[1].end());
    return read;
  }

  Exprs operator()(Aggregate& aggregate) const {
    if (!aggregate.keys.empty()) keep_wanted(aggregate.measures);
    Exprs read = aggregate.keys;
    for (const Measure& measure : aggregate.measures) {
      if (measure.operand) read.push_back(measure.operand);
    }
    if (aggregate.window) read.push_back(aggregate.window->ticks);
    return read;
  }

  Exprs operator()(Over& over) const {
    std::erase_if(over.calls,
                  [&](const WindowCall& one) { return !wanted.contains(one.measure.column); });
    if (over.calls.empty()) return {};
    Exprs read = over.keys;
    for (const SortKey& key : over.order) read.push_back(key.column);
    for (const WindowCall& call : over.calls) {
      append(read, call.frame.values);
      if (call.measure.operand) read.push_back(call.measure.operand);
    }
    return read;
  }

  Exprs operator()(Union& all) const {
    for (std::ptrdiff_t i = std::ssize(all.results); i-- > 0;) {
      if (wanted.contains(all.results[i])) continue;
      all.results.erase(all.results.begin() + i);
      for (Exprs& given : all.given) given.erase(given.begin() + i);
    }
    Exprs read;
    for (const Exprs& given : all.given) append(read, given);
    return read;
  }

  Exprs operator()(const Sort& sort) const {
    Exprs read;
    for (const SortKey& key : sort.keys) read.push_back(key.column);
    return read;
  }
};

}  // namespace

void prune(Node& node, const ColumnSet& needed) {
  ColumnSet wanted = columns_of(node.filters);
  wanted.insert(needed.begin(), needed.end());
  const ColumnSet read = columns_of(std::visit(Reads{wanted}, node.step));
  wanted.insert(read.begin(), read.end());
  node.columns = needed;
  for (Node& input : node.inputs) {
    ColumnSet own;
    std::ranges::set_intersection(wanted, input.columns, std::inserter(own, own.end()), ByName{});
    prune(input, own);
  }
  if (node.as<Over>() && node.as<Over>()->calls.empty()) node.step = Compute{};
  if (node.as<Compute>() && node.as<Compute>()->assignments.empty() && node.filters.empty())
    node = Node(std::move(node.inputs[0]));
}

}  // namespace tenon::detail::sql
