// Reads conditions such as `r.t BETWEEN l.t - 5 AND l.t + 5` or `abs(l.t - r.t) < 5` as a band.
#include <arrow/scalar.h>

#include <cmath>

#include "host/keys/points.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/optimizer/planner.hpp"

namespace tenon::detail::sql {
namespace {

/// Terms, each added or taken away, and a constant.
struct Sum {
  std::vector<std::pair<Expr, int>> terms;
  long double constant = 0;  ///< nanoseconds, for durations
  int literals = 0;
  bool has_unit = false;
  bool has_fraction = false;

  void add(const Expr& given, int sign) {
    const Expr expr = bare(given);
    if ((expr->is_call("+") || expr->is_call("-")) && expr->operands.size() == 2) {
      add(expr->operands[0], sign);
      add(expr->operands[1], expr->name == "+" ? sign : -sign);
    } else if (const std::optional<long double> amount = amount_of(expr)) {
      constant += sign * *amount;
      ++literals;
      has_unit |= !is_number(expr);
      has_fraction |= *amount != std::floor(*amount);
    } else {
      terms.emplace_back(expr, sign);
    }
  }

  static std::optional<long double> amount_of(const Expr& expr) {
    if (!expr->value.is_scalar() || !expr->value.scalar()->is_valid) return {};
    if (family_of(expr) == Family::duration)
      return static_cast<long double>(expr->value.scalar_as<arrow::DurationScalar>().value) *
             nanoseconds_per_tick(*expr->type);
    if (!is_number(expr)) return {};
    if (expr->type->id() == arrow::Type::INT64)
      return expr->value.scalar_as<arrow::Int64Scalar>().value;
    const double real =
        converted(expr, arrow::float64())->value.scalar_as<arrow::DoubleScalar>().value;
    return std::abs(real) < 1e9 ? std::optional(real) : std::nullopt;
  }
};

/// right - left ≤ `amount` (`is_upper`), or left - right ≤ `amount`.
struct Bound {
  Expr condition;
  ExprPair times;
  bool is_upper;
  Distance amount;
  bool settles;
};

/// Of `sign * lesser ≤ greater`.
std::optional<Bound> bound_of(const Expr& condition, const Expr& lesser, int sign,
                              const Expr& greater, const Node& join) {
  Sum sum;
  sum.add(lesser, sign);
  sum.add(greater, -1);
  auto& terms = sum.terms;
  if (terms.size() != 2 || terms[0].second == terms[1].second ||
      (sum.has_fraction && sum.literals > 1))
    return {};
  if (side_of(terms[0].first, join) == 1) std::swap(terms[0], terms[1]);
  const ExprPair times = {terms[0].first, terms[1].first};
  if (side_of(times[0], join) != 0 || side_of(times[1], join) != 1 || !is_time(times[0]->type) ||
      !is_time(times[1]->type) || !comparable(times[0]->type, times[1]->type))
    return {};

  const kernels::TimeUnit unit = unit_of({times[0]->type, times[1]->type});
  const bool is_strict = condition->name.size() == 1;
  Bound bound{condition, times, terms[1].second > 0, -sum.constant, !unit.floating || !is_strict};
  if (unit.floating) {
    // A band rounds `left time ± distance`. Any other arrangement may round otherwise.
    const bool right_is_alone = same(bare(lesser), times[1]) || same(bare(greater), times[1]);
    return right_is_alone && sum.literals <= 1 ? std::optional(bound) : std::nullopt;
  }
  bound.amount.has_unit = unit.nanoseconds != 0;
  if (bound.amount.has_unit && !sum.has_unit) bound.amount.amount *= unit.nanoseconds;  // days
  if (is_strict) bound.amount.amount = std::ceil(bound.amount.amount) - 1;
  return bound;
}

void add_bounds(const Expr& condition, const Node& join, std::vector<Bound>& bounds) {
  const bool ascends = condition->is_call("<") || condition->is_call("<=");
  if (!ascends && !condition->is_call(">") && !condition->is_call(">=")) return;
  const Expr lesser = bare(condition->operands[ascends ? 0 : 1]);
  const Expr greater = condition->operands[ascends ? 1 : 0];
  if (!lesser->is_call("abs")) {
    if (const auto bound = bound_of(condition, lesser, 1, greater, join)) bounds.push_back(*bound);
  } else if (holds_all({}, greater)) {
    for (const int sign : {1, -1}) {
      if (const auto bound = bound_of(condition, lesser->operands[0], sign, greater, join))
        bounds.push_back(*bound);
    }
  }
}

}  // namespace

std::optional<Band> find_band(const Node& join,
                              const std::function<bool(const Expr&, int side)>& may_be_time) {
  const Exprs& conditions = join.as<Join>()->conditions;
  std::vector<Bound> bounds;
  for (const Expr& condition : conditions) add_bounds(condition, join, bounds);
  std::erase_if(bounds, [&](const Bound& one) {
    return !may_be_time(one.times[0], 0) || !may_be_time(one.times[1], 1);
  });
  for (const Bound& lower : bounds) {
    for (const Bound& upper : bounds) {
      if (lower.is_upper || !upper.is_upper ||
          !std::ranges::equal(lower.times, upper.times, same) ||
          lower.amount.amount + upper.amount.amount < 0)
        continue;
      Band band{lower.times, kernels::TimeOptions::band(lower.amount, upper.amount), conditions};
      for (const Bound* used : {&lower, &upper}) {
        // One of abs() is two bounds, and is settled only by both.
        const auto given = std::ranges::count(bounds, used->condition, &Bound::condition);
        if (used->settles && (given == 1 || lower.condition == upper.condition))
          std::erase(band.rest, used->condition);
      }
      return band;
    }
  }
  return {};
}

std::optional<Distance> take_tolerance(Node& join, Direction direction) {
  Join& step = *join.as<Join>();
  for (const Expr& condition : Exprs(step.conditions)) {
    std::vector<Bound> bounds;
    add_bounds(condition, join, bounds);
    // The other bound of abs() holds for every row in that direction.
    for (const Bound& bound : bounds) {
      if (!bound.settles || bound.amount.amount < 0 ||
          !std::ranges::equal(bound.times, step.times, same) ||
          bound.is_upper != (direction == Direction::forward))
        continue;
      std::erase(step.conditions, condition);
      return bound.amount;
    }
  }
  return {};
}

}  // namespace tenon::detail::sql
