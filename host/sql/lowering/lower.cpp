#include "host/sql/lowering/lower.hpp"

#include <cmath>

#include "host/exec/plan/result.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/ops/aggregate/aggregate.hpp"
#include "host/ops/cross_group/cross_group.hpp"
#include "host/ops/join/pair_join.hpp"
#include "host/ops/sort/sort.hpp"
#include "host/ops/udj/udj.hpp"
#include "host/sql/lowering/operators.hpp"
#include "host/sql/plan/steps.hpp"

namespace tenon::detail::sql {
namespace {

/// What a join must give. It gives all columns if asked for none, so then it is asked for `spare`.
ColumnSet wanted_of(const Node& node, const Expr& spare) {
  ColumnSet wanted = columns_of(node.filters);
  wanted.insert(node.columns.begin(), node.columns.end());
  return wanted.empty() ? ColumnSet{spare} : wanted;
}

std::vector<std::string> names_in(const Exprs& columns) {
  std::vector<std::string> names;
  for (const Expr& one : columns) names.push_back(one->name);
  return names;
}

/// The columns `given` of a source, under the names of `results`.
SourcePtr renamed(const SourcePtr& rows, const Exprs& given, const Exprs& results) {
  std::vector<int> places;
  arrow::FieldVector fields;
  for (std::size_t i = 0; i < given.size(); ++i) {
    places.push_back(rows->schema()->GetFieldIndex(given[i]->name));
    fields.push_back(arrow::field(results[i]->name, results[i]->type));
  }
  return column_view(rows, places, arrow::schema(std::move(fields)));
}

void warn_of_all_pairs(const Node& join, ExecutionContext& exec) {
  constexpr double many_pairs = 1e8;
  const auto [fewer, more] = std::minmax(join.inputs[0].rows, join.inputs[1].rows);
  if (fewer <= 1 || fewer * more < many_pairs) return;
  exec.profile().note("a join has no equal keys, so it tries all pairs of about " +
                      std::to_string(estimated_rows(join.inputs[0])) + " and " +
                      std::to_string(estimated_rows(join.inputs[1])) + " rows");
}

/// The rows of a node's step, before its projection.
struct Lowering {
  const Node& node;
  ExecutionContext& exec;
  const Limits& limits = exec.limits();
  Context context = exec.for_input();

  SourcePtr input(std::size_t side) const { return lower(node.inputs[side], exec); }
  SourcePtr source_of(const std::shared_ptr<Rows>& rows) const {
    return result_source(rows, "a subquery", estimated_rows(node));
  }

  SourcePtr operator()(const TableScan& scan) const {
    const ColumnList read = columns_read(node);
    return column_view(scan.source, read, scanned_schema(scan, read));
  }

  SourcePtr operator()(const CommonScan& scan) const {
    Query& query = *scan.query;
    if (!query.rows) {
      query.rows = lower(query.plan, exec);
      connect(*query.rows, exec);
      hold(*query.rows, exec);
    }
    Exprs given;
    for (const Output& output : query.outputs) given.push_back(output.column);
    return renamed(query.rows, given, scan.columns);
  }

  SourcePtr operator()(const Union& all) const {
    std::vector<SourcePtr> inputs;
    inputs.reserve(all.given.size());
    for (const Exprs& given : all.given)
      inputs.push_back(renamed(input(inputs.size()), given, all.results));
    return source_of(union_within(limits, std::move(inputs), context));
  }

  SourcePtr operator()(const Over& over) const {
    return source_of(window_within(limits, input(0), over, context));
  }

  SourcePtr operator()(const Compute& /*compute*/) const { return input(0); }

  SourcePtr operator()(const Join& join) const {
    JoinOptions options{.how = join.how, .keep_order = join.is_asof};
    options.nulls_equal = join.nulls_equal;
    if (join.tries_all_pairs) warn_of_all_pairs(node, exec);
    for (const auto& [a, b] : join.keys) options.on.emplace_back(a->name, b->name);
    for (const Expr& one : wanted_of(node, *node.inputs[0].columns.begin()))
      options.select.emplace_back(one->name);
    PairJoinPlan plan{{Source::as_input(input(0)), Source::as_input(input(1)), options.on, {}},
                      join.timing,
                      join.conditions};
    if (join.timing) plan.sides.find_times(names_in(join.times_of(0)), names_in(join.times_of(1)));
    if (join.measures) {
      plan.aggregates = {*join.measures, {}};
      for (const Measure& one : *join.measures)
        plan.aggregates->results.push_back({one.column, one.column});
    }
    return source_of(pair_join(limits, plan, options, context));
  }

  SourcePtr operator()(const CrossPairs& cross) const {
    CrossGroupOptions options{.on = names_in(cross.keys), .sort_by = {cross.order->name}};
    const Sides sides(Source::as_input(input(0)), options.on, {});
    CrossShape shape;
    for (const int member : {0, 1}) {
      for (const auto& [made, value] : cross.members[member]) {
        ResultColumn& result = shape.columns.emplace_back(arrow::field(made->name, made->type));
        (member == 0 ? result.left : result.right) = sides.left.column(value->name);
      }
    }
    return source_of(cross_pairs(limits, sides, shape, options, context));
  }

  SourcePtr operator()(const UserJoin& join) const {
    const auto as_seen = [&](int side) {
      const SourcePtr rows = input(side);
      std::vector<int> places;
      for (const Expr& one : join.given[side])
        places.push_back(rows->schema()->GetFieldIndex(one->name));
      return Source::as_input(column_view(rows, places, join.seen[side]));
    };
    return source_of(
        udj_within(limits, as_seen(0), as_seen(1), join.function, join.options, context));
  }

  SourcePtr operator()(const Aggregate& aggregate) const {
    return source_of(aggregate_within(limits, input(0), aggregate, context));
  }

  SourcePtr operator()(const Sort& sort) const {
    return source_of(sort_within(limits, input(0), sort, context));
  }

  SourcePtr operator()(const Limit& limit) const {
    SourcePtr rows = input(0);
    if (limit.offset > 0) rows = source_of(offset_within(limits, rows, limit.offset, context));
    return source_of(scan_within(limits, rows, limit.rows, context));
  }
};

}  // namespace

SourcePtr lower(const Node& node, ExecutionContext& exec) {
  const SourcePtr rows = std::visit(Lowering{node, exec}, node.step);
  Projection projection = projection_of(node);
  const SchemaPtr kept = projection.kept = schema_of(node.columns);
  if (!projection.assignments.empty() || !projection.filters.empty())
    return result_source(
        project_within(exec.limits(), rows, std::move(projection), exec.for_input()), rows->name(),
        estimated_rows(node));
  std::vector<int> places;
  for (const std::string& name : kept->field_names())
    places.push_back(rows->schema()->GetFieldIndex(name));
  return column_view(rows, places, kept);
}

std::int64_t estimated_rows(const Node& node) { return std::llround(std::min(node.rows, 1e18)); }

bool is_ordered(const Node& node) {
  if (node.as<Compute>() || node.as<Limit>() || (node.as<Join>() && node.as<Join>()->is_asof))
    return is_ordered(node.inputs[0]);
  if (node.as<Union>()) return std::ranges::all_of(node.inputs, is_ordered);
  if (const auto* over = node.as<Over>())
    return over->keys.empty() && (!over->order.empty() || is_ordered(node.inputs[0]));
  return node.as<TableScan>() || node.as<Sort>();
}

}  // namespace tenon::detail::sql
