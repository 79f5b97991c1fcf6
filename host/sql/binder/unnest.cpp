#include "host/sql/binder/unnest.hpp"

#include "host/ops/expr/functions.hpp"
#include "host/sql/optimizer/conditions.hpp"
#include "host/sql/parser/syntax.hpp"

namespace tenon::detail::sql {
namespace {

/// A copy of the least part of a plan that gives all its values of `needed`, and perhaps more.
Node part_giving(const Node& node, const ColumnSet& needed, Exprs filters) {
  append(filters, node.filters);
  const auto* join = node.as<Join>();
  for (int side = 0; join && side < 2; ++side) {
    const Node& input = node.inputs[side];
    const bool is_inner = join->how == How::inner;
    const bool is_padded =
        join->how == How::full || (side == 0 ? join->how == How::right : join->how == How::left);
    if (is_padded || !std::ranges::includes(input.columns, needed, ByName{})) continue;
    if (is_inner) append(filters, join->conditions);
    return part_giving(input, needed, take_within(filters, input.columns));
  }
  Node copy = node;
  std::ranges::rotate(filters, filters.end() - std::ssize(node.filters));
  copy.filters = std::move(filters);
  copy.origin = nullptr;
  return copy;
}

void pass_columns_on(Node& node) {
  const bool has_both = node.as<Join>() && kernels::has_right_columns(node.as<Join>()->how);
  for (const Node& input : std::span(node.inputs).first(has_both ? 2 : 1))
    node.columns.insert(input.columns.begin(), input.columns.end());
}

}  // namespace

bool any_expression(const Node& node, const std::function<bool(const Expr&)>& test) {
  const auto* join = node.as<Join>();
  const auto* compute = node.as<Compute>();
  return std::ranges::any_of(node.filters, test) ||
         (join && std::ranges::any_of(join->conditions, test)) ||
         (compute && std::ranges::any_of(compute->assignments, test, &Assignment::value)) ||
         std::ranges::any_of(node.inputs,
                             [&](const Node& one) { return any_expression(one, test); });
}

bool Unnester::has_parameter(const Expr& expr) const {
  return any_part(expr,
                  [&](const Expr& part) { return std::ranges::count(parameters_, part) > 0; });
}

bool Unnester::has_parameter(const Node& node) const {
  return !parameters_.empty() &&
         any_expression(node, [&](const Expr& one) { return has_parameter(one); });
}

Exprs Unnester::resolved(Exprs conditions) const {
  for (Expr& condition : conditions) condition = resolved(condition);
  return conditions;
}

Exprs Unnester::lift(Node& node) {
  if (!has_parameter(node)) return {};
  const Exprs filters = factored(std::exchange(node.filters, {}));
  node.origin = nullptr;
  Exprs conditions = has_parameter(node) ? lift_through_step(node) : Exprs{};
  for (const Expr& filter : filters)
    (has_parameter(filter) ? conditions : node.filters).push_back(filter);
  return conditions;
}

Exprs Unnester::lift_through_step(Node& node) {
  if (node.as<Join>()) return lift_through_join(node);
  if (node.as<Limit>()) return lift_through_limit(node);
  if (node.as<Union>()) return lift_through_union(node);
  if (node.as<UserJoin>()) refuse(node.text, "a user-defined join cannot use an outer column");
  if (const auto* aggregate = node.as<Aggregate>()) {
    const bool has_one_row = aggregate->keys.empty();
    Exprs conditions = lift_through_aggregate(node);
    if (has_one_row) join_domain(node, conditions, How::left);
    return conditions;
  }
  Node& input = node.inputs[0];
  Exprs conditions = lift(input);
  if (auto* over = node.as<Over>()) append(over->keys, keys_for(input, conditions));
  if (auto* compute = node.as<Compute>();
      compute && std::ranges::any_of(compute->assignments, [&](const Assignment& one) {
        return has_parameter(one.value);
      })) {
    const Exprs held = join_domain(input, conditions);
    for (Assignment& one : compute->assignments)
      one.value = substituted(one.value, parameters_, held);
  }
  pass_columns_on(node);
  return conditions;
}

Exprs Unnester::lift_through_aggregate(Node& node) {
  Exprs conditions = lift(node.inputs[0]);
  const Exprs keys = keys_for(node.inputs[0], conditions);
  append(node.as<Aggregate>()->keys, keys);
  node.columns.insert(keys.begin(), keys.end());
  return conditions;
}

Exprs Unnester::lift_through_join(Node& node) {
  Join& join = *node.as<Join>();
  if (join.how == How::full)
    refuse(node.text, "a FULL JOIN in a subquery cannot use an outer column");
  Node& kept = node.inputs[join.how == How::right ? 1 : 0];
  Exprs conditions = lift(kept);
  Exprs own = lift(node.inputs[join.how == How::right ? 0 : 1]);
  for (const Expr& one : factored(std::exchange(join.conditions, {})))
    (has_parameter(one) ? own : join.conditions).push_back(one);
  if (join.how == How::inner && !join.is_asof) {
    append(conditions, own);
  } else if (!own.empty()) {
    const Exprs held = join_domain(kept, conditions);
    for (const Expr& one : own) join.conditions.push_back(substituted(one, parameters_, held));
  }
  pass_columns_on(node);
  return conditions;
}

Exprs Unnester::lift_through_limit(Node& node) {
  const Limit limit = *node.as<Limit>();
  node = Node(std::move(node.inputs[0]));
  std::vector<SortKey> order;
  if (const auto* sort = node.as<Sort>(); sort && node.filters.empty()) {
    order = sort->keys;
    node = Node(std::move(node.inputs[0]));
  }
  Exprs conditions = lift(node);
  const Exprs keys = keys_for(node, conditions);
  const Expr number = number_rows(node, keys, std::move(order), namer_);
  const auto count = [](std::uint64_t rows) { return std::min<std::uint64_t>(rows, 1UL << 61); };
  node.filters = {compared(">", number, integer_literal(count(limit.offset))),
                  compared("<=", number,
                           integer_literal(count(limit.offset) + count(limit.rows.value_or(-1))))};
  return conditions;
}

Exprs Unnester::lift_through_union(Node& node) {
  Union& all = *node.as<Union>();
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    Exprs conditions = lift(node.inputs[i]);
    append(all.given[i], join_domain(node.inputs[i], conditions));
  }
  Exprs held;
  for (const Expr& parameter : parameters_)
    held.push_back(column(namer_("outer"), parameter->type));
  append(all.results, held);
  node.columns.insert(held.begin(), held.end());
  return equalities(held);
}

Exprs Unnester::join_domain(Node& node, Exprs& conditions, How how) {
  Domain values = domain();
  for (Expr& condition : conditions)
    condition = substituted(condition, parameters_, values.columns);
  const std::string_view text = node.text;
  node = joined(std::move(values.plan), std::move(node), {how, conditions}, text);
  conditions = equalities(values.columns);
  return values.columns;
}

Exprs Unnester::keys_for(Node& node, Exprs& conditions) {
  const auto inner_side = [&](const Expr& condition) -> std::optional<int> {
    for (int side = 0; is_equality(condition) && side < 2; ++side) {
      if (!has_parameter(condition->operands[side]) && holds_all({}, condition->operands[1 - side]))
        return side;
    }
    return {};
  };
  // One on outer values alone holds for all of an outer row's rows, or for none.
  const auto passes = [&](const Expr& one) { return holds_all({}, one) || inner_side(one); };
  if (!std::ranges::all_of(conditions, passes)) join_domain(node, conditions);
  Exprs keys;
  for (Expr& condition : conditions) {
    if (holds_all({}, condition)) continue;
    Exprs operands = condition->operands;
    Expr& inner = operands[*inner_side(condition)];
    keys.push_back(inner = as_new_column(node, groupable(inner), namer_));
    condition = with_operands(condition, operands);
  }
  return keys;
}

Unnester::Domain Unnester::domain() const {
  Domain values{part_giving(outer_, columns_of(arguments_), {}), {}};
  for (const Expr& argument : arguments_)
    values.columns.push_back(as_new_column(values.plan, groupable(argument), namer_, "outer"));
  stack(values.plan, Aggregate{{values.columns}}, values.plan.text, columns_of(values.columns));
  return values;
}

Exprs Unnester::equalities(const Exprs& columns) const {
  Exprs conditions;
  for (std::size_t i = 0; i < columns.size(); ++i)
    conditions.push_back(not_distinct({columns[i], parameters_[i]}));
  return conditions;
}

}  // namespace tenon::detail::sql
