#include "host/sql/binder/subqueries.hpp"

#include "host/ops/expr/functions.hpp"
#include "host/sql/binder/grouping.hpp"
#include "host/sql/parser/syntax.hpp"

namespace tenon::detail::sql {
namespace {

bool is_one_aggregate_row(const Node& node) {
  if (node.as<Compute>()) return is_one_aggregate_row(node.inputs[0]);
  return node.as<Aggregate>() && node.as<Aggregate>()->keys.empty();
}

std::int64_t steps_in(const Node& node) {
  std::int64_t steps = 1;
  for (const Node& input : node.inputs) steps += steps_in(input);
  return steps;
}

/// Leaves just the aggregate of such a plan, and returns `value` in terms of its measures.
Expr without_steps_on_top(Node& plan, Expr value) {
  while (true) {
    if (!plan.filters.empty())
      value = choice({conjunction(std::exchange(plan.filters, {})), value, null_of(value->type)});
    if (plan.as<Aggregate>()) return value;
    for (const auto& [made, computed] : plan.as<Compute>()->assignments)
      value = substituted(value, {made}, {computed});
    plan = Node(std::move(plan.inputs[0]));
  }
}

/// With `or_unknown`, also the rows in which a comparison is null.
Node matching_rows(const Subquery& subquery, bool or_unknown = false) {
  Node plan = subquery.plan;
  for (std::size_t i = 0; i < subquery.sought.size(); ++i) {
    const Expr test = compared(subquery.comparison, subquery.sought[i], subquery.values[i]);
    plan.filters.push_back(or_unknown ? operation("not", {operation("is false", {test})}) : test);
  }
  return plan;
}

Expr only_value(const Expr& value, const Expr& rows) {
  return call("only", {value, rows}, [](const Values& values) {
    const ArrayPtr counts = as_array(values[1], 1);
    for (const std::int64_t count : counts->data()->GetSpan<std::int64_t>(1, counts->length())) {
      if (count > 1) throw Error(ErrorKind::bad_data, "a subquery gives more than one row");
    }
    return values[0];
  });
}

}  // namespace

Unnester unnester_for(const Node& outer, const Node& plan, const Expr& value,
                      const Exprs& parameters, const Exprs& arguments, Namer& namer) {
  std::array<Exprs, 2> kept;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Unnester one(outer, {parameters[i]}, {}, namer);
    if (!one.has_parameter(plan) && !(value && one.has_parameter(value))) continue;
    kept[0].push_back(parameters[i]);
    kept[1].push_back(arguments[i]);
  }
  return {outer, kept[0], kept[1], namer};
}

Expr Subqueries::add(Subquery subquery, const Exprs& arguments) {
  // An aggregate of outer columns leaves their own parameters unused.
  Exprs used;
  for (std::size_t i = 0; const Expr& parameter : std::exchange(subquery.parameters, {})) {
    const Expr& argument = arguments[i++];
    if (std::ranges::count(subquery.sought, parameter) == 0 &&
        !Unnester(subquery.plan, {parameter}, {}, namer_).has_parameter(subquery.plan))
      continue;
    subquery.parameters.push_back(parameter);
    used.push_back(argument);
  }
  const TypePtr type =
      subquery.kind == Subquery::Kind::scalar ? subquery.values[0]->type : arrow::boolean();
  const std::string name = namer_("subquery");
  subqueries_.emplace(name, std::move(subquery));
  return pending(name, type, used);
}

const Subquery* Subqueries::find(const Expr& expr) const {
  if (expr->kind != Expression::Kind::pending) return nullptr;
  const auto found = subqueries_.find(expr->name);
  return found == subqueries_.end() ? nullptr : &found->second;
}

bool Subqueries::are_in(const Expr& expr) const {
  return !subqueries_.empty() && any_part(expr, [&](const Expr& part) { return find(part); });
}

Exprs Subqueries::arguments_for(Node& rows, const Expr& placeholder) {
  Exprs arguments;
  for (const Expr& one : placeholder->operands) arguments.push_back(attach(rows, one));
  return arguments;
}

Expr Subqueries::attach(Node& rows, const Expr& expr) {
  if (!are_in(expr)) return expr;
  return rewritten(expr, [&](const Expr& part) -> Expr {
    const Subquery* const subquery = find(part);
    if (!subquery) return nullptr;
    for (const auto& [placeholder, value] : attached_) {
      if (same(placeholder, part) && holds_all(rows.columns, value)) return value;
    }
    Expr value =
        at(subquery->text, [&] { return value_of(rows, *subquery, arguments_for(rows, part)); });
    attached_.push_back({part, value});
    return value;
  });
}

// The other conditions go first, since a subquery's domain is taken from the rows as they stand.
void Subqueries::filter(Node& rows, const Exprs& conditions) {
  std::ranges::copy_if(conditions, std::back_inserter(rows.filters),
                       [&](const Expr& one) { return !are_in(one); });
  for (const Expr& condition : conditions) {
    if (!are_in(condition)) continue;
    const bool is_negated = condition->is_call("NOT");
    const Expr& tested = is_negated ? condition->operands[0] : condition;
    const Subquery* const subquery = find(tested);
    if (!subquery || subquery->kind == Subquery::Kind::scalar ||
        (is_negated && subquery->kind == Subquery::Kind::any)) {
      const Expr value = attach(rows, condition);
      rows.filters.push_back(value);
      continue;
    }
    const Exprs arguments = arguments_for(rows, tested);
    Node plan = matching_rows(*subquery);
    Unnester unnester = unnester_for(rows, plan, nullptr, subquery->parameters, arguments, namer_);
    if (!unnester.has_parameter(plan)) stack(plan, Limit{1}, plan.text, plan.columns);
    Exprs on = at(subquery->text, [&] { return unnester.resolved(unnester.lift(plan)); });
    join(rows, std::move(plan), {is_negated ? How::anti : How::semi, std::move(on)},
         subquery->text);
  }
}

Expr Subqueries::value_of(Node& rows, const Subquery& subquery, const Exprs& arguments) {
  if (subquery.sought.size() > 1) return row_among(rows, subquery, arguments);
  if (subquery.kind == Subquery::Kind::any) return any_value(rows, subquery, arguments);
  Node plan = subquery.plan;
  if (subquery.kind == Subquery::Kind::exists)
    return has_rows(rows, std::move(plan), subquery, arguments);
  Expr value = subquery.values[0];
  if (!is_one_aggregate_row(plan)) {
    Grouping all(plan, namer_);
    value = only_value(all.last(value), all.measure({"count"}));
    std::move(all).finish(subquery.text);
  }
  return join_one_row(rows, std::move(plan), value, subquery, arguments);
}

Expr Subqueries::has_rows(Node& rows, Node plan, const Subquery& subquery, const Exprs& arguments) {
  Grouping all(plan, namer_);
  const Expr some = compared(">", all.measure({"count"}), integer_literal(0));
  std::move(all).finish(subquery.text);
  return join_one_row(rows, std::move(plan), some, subquery, arguments);
}

// It is unknown where only nulls keep a row from being equal. Such a row has a null on one side or
// the other, and the two are sought apart, so that rows with none are not tried against each other.
Expr Subqueries::row_among(Node& rows, const Subquery& subquery, const Exprs& arguments) {
  Exprs unknown;
  for (Exprs nulls : {subquery.sought, subquery.values}) {
    for (Expr& one : nulls) one = operation("is null", {one});
    Node plan = matching_rows(subquery, true);
    plan.filters.push_back(disjunction(nulls));
    unknown.push_back(has_rows(rows, std::move(plan), subquery, arguments));
  }
  return first_that_holds({has_rows(rows, matching_rows(subquery), subquery, arguments),
                           operation("true", {}), disjunction(unknown), null_of(arrow::boolean()),
                           operation("false", {})});
}

// An inequality holds for some value if it does for the least or the greatest.
Expr Subqueries::any_value(Node& rows, const Subquery& subquery, const Exprs& arguments) {
  const Expr& sought = subquery.sought[0];
  const Expr yes = operation("true", {});
  const Expr no = operation("false", {});
  Node plan = subquery.plan;
  Grouping all(plan, namer_);
  const Expr count = all.measure({"count"});
  const Expr has_null =
      disjunction({operation("is null", {sought}),
                   compared("<", all.measure({"count", subquery.values}), count)});
  Expr value = first_that_holds(
      {compared("=", count, integer_literal(0)), no, has_null, null_of(arrow::boolean()), no});
  for (const auto& [sign, extreme] : {std::pair('<', "max"), {'>', "min"}}) {
    if (subquery.comparison.find(sign) == std::string::npos) continue;
    const Expr bound = all.measure({extreme, subquery.values});
    value = first_that_holds({compared(subquery.comparison, sought, bound), yes, value});
  }
  std::move(all).finish(subquery.text);
  value = join_one_row(rows, std::move(plan), value, subquery, arguments);
  if (subquery.comparison != "=") return value;
  return first_that_holds(
      {has_rows(rows, matching_rows(subquery), subquery, arguments), yes, value});
}

// An outer row with no group gets nulls, which are what measures are for no rows.
Expr Subqueries::join_one_row(Node& rows, Node plan, Expr value, const Subquery& subquery,
                              const Exprs& arguments) {
  value = without_steps_on_top(plan, value);
  Unnester unnester = unnester_for(rows, plan, nullptr, subquery.parameters, arguments, namer_);
  Exprs on = unnester.resolved(unnester.lift_through_aggregate(plan));
  const Expr own = substituted(value, subquery.parameters, arguments);
  const How how = on.empty() ? How::inner : How::left;
  value = on.empty() && own == value ? as_column(plan, value, namer_, "value") : own;
  join(rows, std::move(plan), {how, std::move(on)}, subquery.text);
  return value;
}

void Subqueries::join(Node& rows, Node plan, Join join, std::string_view text) {
  // Domains and IN copy plans, which could double at each level.
  constexpr std::int64_t most_steps = 1 << 20;
  constexpr std::int64_t most_own_steps = 1 << 12;
  const std::int64_t steps = steps_in(plan);
  steps_ += steps;
  if (steps > most_own_steps || steps_ > most_steps)
    refuse(text, "the statement has too many subqueries within one another");
  rows = joined(std::move(rows), std::move(plan), std::move(join), text);
}

}  // namespace tenon::detail::sql
