// Which operator serves a join: as-of, band, overlap, crossGroup, or the plain one.
#include "host/keys/points.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/optimizer/conditions.hpp"
#include "host/sql/optimizer/planner.hpp"
#include "host/sql/parser/syntax.hpp"

namespace tenon::detail::sql {
namespace {

/// Of an inequality across a join.
bool left_is_less(const Expr& condition, const Node& node) {
  return condition->name.starts_with('<') == (side_of(condition->operands[0], node) == 0);
}

/// The first inequality between two columns, or else between two sides.
Expr time_condition(const Node& node) {
  Expr found;
  for (const Expr& one : node.as<Join>()->conditions) {
    const auto pair = is_inequality(one) ? across(one, node) : std::nullopt;
    if (pair && bare((*pair)[0])->operands.empty() && bare((*pair)[1])->operands.empty())
      return one;
    if (pair && !found) found = one;
  }
  return found;
}

void use_asof(Node& node) {
  Join& join = *node.as<Join>();
  const Expr order = time_condition(node);
  if (!order) refuse(node.text, "an ASOF JOIN needs one < <= > or >= between its sides");
  join.times = *across(order, node);
  if (!is_time(join.times[0]->type) || !is_time(join.times[1]->type))
    refuse(node.text, "an ASOF JOIN's times are integers, floats, dates, times or timestamps");
  const Direction direction = left_is_less(order, node) ? Direction::forward : Direction::backward;
  std::erase(join.conditions, order);
  const std::optional<Distance> tolerance = take_tolerance(node, direction);
  join.timing = kernels::TimeOptions::asof(direction, tolerance, order->name.size() == 1, join.how);
}

/// A join's nulls are equal in all its keys or in none. Where only some are, one more key keeps the
/// rows apart that have a null in another.
void find_keys(Node& node, bool is_streaming) {
  Join& join = *node.as<Join>();
  std::array<Exprs, 2> nulls;
  std::erase_if(join.conditions, [&](const Expr& condition) {
    const bool is_strict = condition->is_call("=");
    const bool is_key = is_strict || (is_equality(condition) && !is_streaming);
    const auto pair = is_key ? across(condition, node) : std::nullopt;
    if (!pair) return false;
    join.keys.push_back(*pair);
    join.nulls_equal |= !is_strict;
    for (int side = 0; is_strict && side < 2; ++side) nulls[side].push_back((*pair)[side]);
    return true;
  });
  if (!join.nulls_equal || nulls[0].empty()) return;
  for (ExprPair& apart = join.keys.emplace_back(); const int side : {0, 1}) {
    for (Expr& key : nulls[side]) key = operation("is null", {key});
    apart[side] = arithmetic("*", converted(disjunction(nulls[side]), arrow::int64()),
                             integer_literal(side + 1));
  }
}

void require_table_keys(const Node& node) {
  for (const Node& input : node.inputs) {
    if (node.as<Join>()->keys.empty() && scan_under(input) && !is_stream(input) &&
        !scan_under(input)->as<TableScan>()->key)
      refuse(node.text, "a table that is joined on no equal keys needs a _key column");
  }
}

/// A stream that has a time keeps it. A join's rows have those of its inputs.
bool may_be_stream_time(const Node& node, const Expr& time) {
  if (const Node* scan = scan_under(node))
    return !scan->as<TableScan>()->time || scan->as<TableScan>()->time == time;
  return std::ranges::any_of(node.inputs, [&](const Node& input) {
    return is_stream(input) && holds_all(input.columns, time) && may_be_stream_time(input, time);
  });
}

bool use_band(Node& node, bool is_streaming) {
  const auto may_be_time = [&](const Expr& time, int side) {
    return !is_streaming || may_be_stream_time(node.inputs[side], time);
  };
  std::optional<Band> band = find_band(node, may_be_time);
  Join& join = *node.as<Join>();
  if (!band && kernels::has_right_columns(join.how)) {
    swap_sides(node);
    band = find_band(node, may_be_time);
    if (!band) swap_sides(node);
  }
  if (!band) return false;
  join.times = band->times;
  join.timing = band->timing;
  join.conditions = band->rest;
  return true;
}

bool use_overlap(Node& node) {
  const std::optional<Overlap> overlap = find_overlap(node);
  if (!overlap) return false;
  Join& join = *node.as<Join>();
  join.times = overlap->starts;
  join.ends = overlap->ends;
  join.timing = overlap->timing;
  return true;
}

/// The pairs i < j of a group in order of x hold all those with a.x < b.x, which stays as a filter.
bool use_cross_group(Node& node) {
  const Join& join = *node.as<Join>();
  const Node& left = node.inputs[0];
  const Node& right = node.inputs[1];
  if (join.how != How::inner || join.keys.empty() || join.nulls_equal || !left.origin ||
      left.origin != right.origin)
    return false;
  const auto are_twins = [&](const ExprPair& pair) {
    const auto place = std::ranges::find(left.listed, pair[0]);
    return place != left.listed.end() && right.listed[place - left.listed.begin()] == pair[1];
  };
  const auto order = std::ranges::find_if(join.conditions, [&](const Expr& one) {
    const auto pair = one->is_call("<") || one->is_call(">") ? across(one, node) : std::nullopt;
    return pair && are_twins(*pair);
  });
  if (order == join.conditions.end() || !std::ranges::all_of(join.keys, are_twins)) return false;

  CrossPairs cross{{}, (*across(*order, node))[0], {}};
  for (const ExprPair& key : join.keys) cross.keys.push_back(key[0]);
  const int first = left_is_less(*order, node) ? 0 : 1;
  ColumnSet listed;
  for (std::size_t i = 0; i < left.listed.size(); ++i) {
    if (!listed.insert(left.listed[i]).second) continue;
    cross.members[first].push_back({left.listed[i], left.listed[i]});
    cross.members[1 - first].push_back({right.listed[i], left.listed[i]});
  }
  node.filters.insert(node.filters.begin(), join.conditions.begin(), join.conditions.end());
  node.step = std::move(cross);
  node.inputs.pop_back();
  return true;
}

}  // namespace

bool is_inequality(const Expr& condition) {
  return condition->is_call("<") || condition->is_call("<=") || condition->is_call(">") ||
         condition->is_call(">=");
}

void swap_sides(Node& node) {
  Join& join = *node.as<Join>();
  std::swap(node.inputs[0], node.inputs[1]);
  for (ExprPair& key : join.keys) std::swap(key[0], key[1]);
  std::swap(join.times[0], join.times[1]);
  if (join.timing) std::swap(join.timing->before, join.timing->after);
  if (join.how == How::left || join.how == How::right)
    join.how = join.how == How::left ? How::right : How::left;
}

void choose_method(Node& node, Namer& namer, bool is_streaming) {
  Join& join = *node.as<Join>();
  find_keys(node, is_streaming);
  if (join.is_asof) {
    use_asof(node);
  } else if (is_streaming) {
    if (std::ranges::all_of(node.inputs, is_stream)) use_band(node, true);
    require_table_keys(node);
  } else if (!use_band(node, false) && !use_overlap(node) && use_cross_group(node)) {
    return;
  }
  // With no key, every row has the same one.
  join.tries_all_pairs = join.keys.empty() && !join.timing && !is_streaming;
  if (join.keys.empty() && (!join.timing || is_streaming))
    join.keys.push_back({integer_literal(0), integer_literal(0)});
  for (const int side : {0, 1}) {
    for (ExprPair& key : join.keys) key[side] = as_column(node.inputs[side], key[side], namer);
    if (join.timing) join.times[side] = as_column(node.inputs[side], join.times[side], namer);
    if (join.ends[side]) join.ends[side] = as_column(node.inputs[side], join.ends[side], namer);
  }
  if (join.how != How::inner || join.is_asof) return;
  node.filters.insert(node.filters.begin(), join.conditions.begin(), join.conditions.end());
  join.conditions.clear();
}

}  // namespace tenon::detail::sql
