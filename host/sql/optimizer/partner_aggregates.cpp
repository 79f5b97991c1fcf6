// An aggregate of a band join, whose keys are of one side and whose operands are of the other,
// needs no pairs. The join measures each row's range of partners, and the aggregate merges those
// partial results.
#include "host/keys/points.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/optimizer/planner.hpp"

namespace tenon::detail::sql {
namespace {

/// The band join under steps that only compute; else null.
Node* band_under(Node& node) {
  if (!node.filters.empty()) return nullptr;
  if (node.as<Compute>()) return band_under(node.inputs[0]);
  const auto* const join = node.as<Join>();
  const bool is_band = join && join->timing && join->timing->pick == kernels::Pick::all &&
                       join->conditions.empty() && !join->measures;
  return is_band ? &node : nullptr;
}

/// Whether a padded row adds nothing to a measure of it.
bool is_null_for_padding(const Expr& operand) try {
  BatchPtr padding = counted_rows(1);
  for (const Expr& one : columns_of({operand}))
    padding = with_column(*padding, one->name, unwrap(arrow::MakeArrayOfNull(one->type, 1)));
  return evaluate(operand, padding)->IsNull(0);
} catch (const Error&) {
  return false;
}

bool can_measure_for(const Node& band, int side, const Exprs& keys, const Exprs& operands) {
  const Join& join = *band.as<Join>();
  const bool pads = join.how == (side == 0 ? How::left : How::right);
  const auto is_key = [&](const Expr& one) { return holds_all(band.inputs[side].columns, one); };
  const auto is_operand = [&](const Expr& one) {
    return holds_all(band.inputs[1 - side].columns, one) && (!pads || is_null_for_padding(one));
  };
  return (pads || join.how == How::inner) && std::ranges::all_of(keys, is_key) &&
         std::ranges::all_of(operands, is_operand) &&
         (side == 0 ||
          join.timing->reversible(unit_of({join.times[0]->type, join.times[1]->type})));
}

/// `operands` are those of the aggregate's measures that have one, in terms of the right input.
void measure_in_join(Node& band, Aggregate& aggregate, std::span<const Expr> operands,
                     Namer& namer) {
  Join& join = *band.as<Join>();
  const bool pads = join.how == How::left;
  const Expr partners = column(namer("partners"), arrow::int64());
  std::vector<Measure> partials = {{partners, "count_all"}};
  const std::vector<Measure> given = std::exchange(aggregate.measures, merging(aggregate.measures));
  for (std::size_t i = 0; i < given.size(); ++i) {
    aggregate.measures[i].operand = partners;
    if (!given[i].operand) continue;
    aggregate.measures[i].operand = column(namer(given[i].column->name), given[i].column->type);
    partials.push_back({aggregate.measures[i].operand, given[i].function, operands.front()});
    operands = operands.subspan(1);
  }
  band.columns = band.inputs[0].columns;
  band.rows = band.inputs[0].rows;
  for (const Measure& partial : partials) band.columns.insert(partial.column);
  join.measures = std::move(partials);

  const Expr has_partners = compared(">", partners, integer_literal(0));
  if (!pads) band.filters = {has_partners};
  for (Measure& measure : aggregate.measures) {
    if (pads && measure.operand == partners)
      measure.operand =
          as_column(band, first_that_holds({has_partners, partners, integer_literal(1)}), namer);
  }
}

}  // namespace

void aggregate_over_ranges(Node& node, Namer& namer) {
  auto* const aggregate = node.as<Aggregate>();
  Node* const band = aggregate ? band_under(node.inputs[0]) : nullptr;
  if (!band || std::ranges::any_of(aggregate->measures, &Measure::is_holistic)) return;
  Exprs keys;
  Exprs operands;
  for (const Expr& key : aggregate->keys) keys.push_back(inlined(key, node.inputs[0]));
  for (const Measure& measure : aggregate->measures) {
    if (measure.operand) operands.push_back(inlined(measure.operand, node.inputs[0]));
  }
  if (keys.empty() && operands.empty()) return;  // a count makes no pairs as it is
  if (!can_measure_for(*band, 0, keys, operands)) {
    if (!can_measure_for(*band, 1, keys, operands)) return;
    swap_sides(*band);
  }

  Node& input = node.inputs[0] = Node(std::move(*band));
  measure_in_join(input, *aggregate, operands, namer);
  Compute computed;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!same(keys[i], aggregate->keys[i]))
      computed.assignments.push_back({aggregate->keys[i], keys[i]});
  }
  stack(input, std::move(computed), node.text, input.columns);
  input.columns.insert(aggregate->keys.begin(), aggregate->keys.end());
}

}  // namespace tenon::detail::sql
