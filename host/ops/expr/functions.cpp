#include "host/ops/expr/functions.hpp"

#include <arrow/builder.h>
#include <arrow/compute/api.h>

#include <map>

#include "host/ops/expr/decimals.hpp"

namespace tenon::detail::expr {
namespace {

namespace cp = arrow::compute;

Expr connected(const std::string& name, const Exprs& given) {
  Exprs operands;
  for (const Expr& operand : given) operands.push_back(as_condition(operand));
  return call(name, operands, [function = lower_case(name) + "_kleene"](const Values& values) {
    arrow::Datum all = values[0];
    for (const arrow::Datum& value : std::span(values).subspan(1))
      all = compute(function, {all, value});
    return all;
  });
}

/// Arrow's comparison decides unless there is a NaN, and then which of them are NaN does.
arrow::Datum compare_floats(const std::string& function, const Values& values) {
  const Values nans = {compute("is_nan", {values[0]}), compute("is_nan", {values[1]})};
  return compute("if_else",
                 {compute("or", nans), compute(function, nans), compute(function, values)});
}

/// -1 or 1 if `value` is a literal before or after all the times that `time`'s type has; else 0.
int beyond_span(const Expr& time, const Expr& value) {
  const bool is_moment =
      is_timestamp(value) || is_string(value) || family_of(value) == Family::date;
  if (!is_timestamp(time) || nanoseconds_per_tick(*plain(time)->type) != 1 || !is_moment ||
      !value->value.is_scalar())
    return 0;
  const auto both =
      in_one_type({column("", type_named(family_of(time) == Family::zoned_timestamp ? "timestamptz"
                                                                                    : "timestamp",
                                         {})),
                   value});
  if (!both || nanoseconds_per_tick(*(*both)[1]->type) != 1000) return 0;
  const std::int64_t microseconds = (*both)[1]->value.scalar_as<arrow::TimestampScalar>().value;
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max() / 1000;
  return microseconds > most ? 1 : microseconds < -most ? -1 : 0;
}

Expr is_in(const Exprs& given) {
  Exprs listed = unified(given, "IN");
  const Expr sought = listed.front();
  listed.erase(listed.begin());
  if (family_of(sought) == Family::floating || family_of(sought) == Family::null ||
      !columns_of(listed).empty() ||
      std::ranges::any_of(listed, [](const Expr& one) { return !one->value.is_scalar(); })) {
    for (Expr& one : listed) one = compared("=", sought, one);
    return disjunction(listed);
  }
  const auto builder = unwrap(arrow::MakeBuilder(sought->type));
  for (const Expr& one : listed) check(builder->AppendScalar(*one->value.scalar()));
  const cp::SetLookupOptions set(unwrap(builder->Finish()), cp::SetLookupOptions::INCONCLUSIVE);
  listed.insert(listed.begin(), sought);
  return call("IN", listed,
              [set](const Values& values) { return compute("is_in", {values[0]}, &set); });
}

Expr inverted(const Expr& condition) {
  // The planner looks for these two. Other text may name a column of a checkpoint, and must stay.
  Expr inner = condition->is_call("NOT") ? condition->operands[0] : nullptr;
  if (inner && (inner->is_call(null_safe_equality) || inner->kind == Expression::Kind::pending))
    return inner;
  return call("NOT", {as_condition(condition)}, computing("invert"));
}

}  // namespace

Expr concatenated(const std::string& name, const Exprs& given, bool skips_nulls) {
  Exprs operands;
  for (const Expr& operand : given) operands.push_back(converted(operand, arrow::utf8()));
  return call(name, operands, [skips_nulls](Values values) {
    const cp::JoinOptions options(skips_nulls ? cp::JoinOptions::REPLACE
                                              : cp::JoinOptions::EMIT_NULL);
    values.emplace_back("");
    return compute("binary_join_element_wise", values, &options);
  });
}

Expr not_distinct(const Exprs& given) {
  const Exprs operands = unified(given, "IS DISTINCT FROM");
  const TypePtr& type = operands[0]->type;
  const Expr equal = compared("=", column("a", type), column("b", type));
  if (type->id() == arrow::Type::NA) return operation("true", {});
  return call(null_safe_equality, operands, [equal](const Values& values) {
    const arrow::Datum both_null =
        compute("and", {compute("is_null", {values[0]}), compute("is_null", {values[1]})});
    return compute("coalesce", {equal->apply(values), both_null});
  });
}

Expr coalesced(const Exprs& given) {
  const Exprs operands = unified(given, "coalesce");
  Exprs steps;
  for (const Expr& operand : std::span(operands).first(operands.size() - 1))
    steps.insert(steps.end(), {call("IS NOT NULL", {operand}, computing("is_valid")), operand});
  steps.push_back(operands.back());
  return choice(std::move(steps));
}

Expr conjunction(const Exprs& conditions) {
  return conditions.size() == 1 ? conditions[0] : connected("AND", conditions);
}

Expr disjunction(const Exprs& conditions) {
  return conditions.size() == 1 ? conditions[0] : connected("OR", conditions);
}

Exprs unified(const Exprs& exprs, const std::string& user) {
  if (std::optional<Exprs> all = in_one_type(exprs)) return std::move(*all);
  const auto described = [](const Expr& expr) {
    return text_of(expr) + " (" + expr->type->ToString() + ")";
  };
  const auto odd =
      std::ranges::find_if(exprs, [&](const Expr& expr) { return !in_one_type({exprs[0], expr}); });
  throw Error(ErrorKind::wrong_call, user + " cannot take both " + described(exprs[0]) + " and " +
                                         described(odd == exprs.end() ? exprs.back() : *odd) +
                                         ". CAST one of them");
}

Expr compared(const std::string& symbol, const Expr& left, const Expr& right) {
  static const std::map<std::string, std::string> functions = {
      {"=", "equal"},       {"<>", "not_equal"}, {"<", "less"},
      {"<=", "less_equal"}, {">", "greater"},    {">=", "greater_equal"}};
  const std::string& function = functions.at(symbol);
  // Nanoseconds end in 2262, and 9999-12-31 is a common bound.
  if (const int sign = beyond_span(left, right) - beyond_span(right, left); sign != 0) {
    const bool holds = compared(symbol, integer_literal(0), integer_literal(sign))
                           ->value.scalar_as<arrow::BooleanScalar>()
                           .value;
    const Expr& time = left->value.is_scalar() ? right : left;
    return compared(holds ? "=" : "<>", time, time);
  }
  const Exprs operands = unified({left, right}, quote(symbol));
  const Family family = family_of(operands[0]);
  require_call(family != Family::nested && family != Family::interval,
               "values of " + operands[0]->type->ToString() + " cannot be compared");
  if (family == Family::null) return null_of(arrow::boolean());
  if (operands[0]->type->id() == arrow::Type::DECIMAL128) {
    return call(symbol, operands, [symbol](const Values& values) {
      return compare_decimals(symbol, values[0], values[1]);
    });
  }
  if (family != Family::floating) return call(symbol, operands, computing(function));
  return call(symbol, operands,
              [function](const Values& values) { return compare_floats(function, values); });
}

Expr is_nan(const Expr& operand) { return call("isnan", {plain(operand)}, computing("is_nan")); }

Expr groupable(const Expr& value) {
  Expr expr = plain(value);
  require_call(family_of(expr) != Family::nested,
               "cannot group by " + text_of(expr) + " (" + expr->type->ToString() + ")");
  if (family_of(expr) != Family::floating) return expr;
  const Expr zero = converted(integer_literal(0), expr->type);
  const Expr nan = converted(string_literal("nan"), expr->type);
  return call("canonical", {expr}, [zero, nan](const Values& values) {
    return compute("if_else", {compute("is_nan", values), nan->value,
                               compute("add", {values[0], zero->value})});
  });
}

Expr first_that_holds(Exprs operands) {
  const auto is_result = [&](std::size_t i) { return i % 2 == 1 || i + 1 == operands.size(); };
  Exprs results;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (is_result(i)) results.push_back(operands[i]);
  }
  results = unified(results, "CASE");
  for (std::size_t i = 0; i < operands.size(); ++i)
    operands[i] = is_result(i) ? results[i / 2] : as_condition(operands[i]);
  return choice(std::move(operands));
}

Expr operation(const std::string& name, const Exprs& operands) {
  if (name == "null") return null_of(arrow::null());
  if (name == "true" || name == "false") return literal(arrow::MakeScalar(name == "true"), name);
  if (name == "and" || name == "or") return connected(name == "and" ? "AND" : "OR", operands);
  if (name == "in") return is_in(operands);
  const Expr& first = operands[0];
  if (name == "not") return inverted(first);
  if (name == "distinct") return inverted(not_distinct(operands));
  if (name == "is true" || name == "is false")
    return not_distinct({as_condition(first), operation(name.substr(3), {})});
  if (name == "is null") return call("IS NULL", {plain(first)}, computing("is_null"));
  if (operands.size() == 1)
    return name == "-" ? negated(first) : arithmetic("+", first, integer_literal(0));
  if (name == "between")
    return connected("AND",
                     {compared(">=", first, operands[1]), compared("<=", first, operands[2])});
  if (name == "||") return concatenated(name, operands, false);
  if (name.find_first_of("+-*/%") == 0) return arithmetic(name, first, operands[1]);
  return compared(name == "==" ? "=" : name == "!=" ? "<>" : name, first, operands[1]);
}

}  // namespace tenon::detail::expr
