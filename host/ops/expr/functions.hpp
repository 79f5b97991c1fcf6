// What operators mean, in terms of Arrow's. Each refuses operands of the wrong type.
#pragma once

#include "host/base/names.hpp"
#include "host/ops/expr/casts.hpp"

namespace tenon::detail::expr {

/// A unit of time: a fixed length, or a number of months.
struct TimeStep {
  std::int64_t nanoseconds = 0;
  int months = 0;
};
std::optional<TimeStep> time_step(std::string_view unit);

Expr number_literal(std::string_view text);
Expr string_literal(const std::string& text);
Expr integer_literal(std::int64_t value);
Expr null_of(const TypePtr& type);
/// Of text such as "1 hour 30 minutes": a duration, or a number of months.
Expr interval_literal(const std::string& text);

/// + - * / %
Expr arithmetic(const std::string& symbol, const Expr& left, const Expr& right);
Expr negated(const Expr& operand);
Expr absolute(const Expr& operand);
/// = <> < <= > >=. NaN equals itself, and is greater than every number.
Expr compared(const std::string& symbol, const Expr& left, const Expr& right);
/// Whether two values are equal, or both null.
Expr not_distinct(const Exprs& given);
Expr is_nan(const Expr& operand);
/// Tests and results in turn, and then the last resort.
Expr first_that_holds(Exprs operands);
/// As `in_one_type`, or else a wrong call that says what `user` cannot do.
Exprs unified(const Exprs& exprs, const std::string& user);

/// An operator, as the parser names it.
Expr operation(const std::string& name, const Exprs& operands);
/// Of at least one condition.
Expr conjunction(const Exprs& conditions);
Expr disjunction(const Exprs& conditions);
Expr coalesced(const Exprs& given);
/// Of any values' text.
Expr concatenated(const std::string& name, const Exprs& given, bool skips_nulls);
/// Plain, and with one zero and one NaN, so that equal values have equal bits.
Expr groupable(const Expr& value);

}  // namespace tenon::detail::expr
