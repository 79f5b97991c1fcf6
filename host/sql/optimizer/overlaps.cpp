// Reads two inequalities that point opposite ways as an overlap. Where a <= d and b >= c, the left
// span between a and b meets the right span between c and d. That only narrows the pairs to try, so
// the conditions stay.
#include "host/keys/points.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/optimizer/planner.hpp"

namespace tenon::detail::sql {
namespace {

/// It follows from the conditions that `lesser <= greater`, or if it `admits_nulls` that one is
/// null.
struct Inequality {
  Expr lesser;
  Expr greater;
  bool admits_nulls;
};

bool is_difference(const Expr& expr) { return expr->is_call("-") && expr->operands.size() == 2; }

class Inequalities {
 public:
  explicit Inequalities(const Node& join) : join_(join) {
    for (const Expr& condition : join.as<Join>()->conditions) add_condition(condition, true, false);
  }

  /// By the side of the lesser value.
  std::array<std::vector<Inequality>, 2> found;

 private:
  void add_condition(const Expr& condition, bool holds, bool admits_nulls) {
    const Exprs& operands = condition->operands;
    if (condition->is_call("NOT")) return add_condition(operands[0], !holds, admits_nulls);
    if (condition->is_call(holds ? "AND" : "OR")) {
      for (const Expr& operand : operands) add_condition(operand, holds, admits_nulls);
    } else if (holds && condition->is_call("OR")) {
      add_unless_null(operands);
    } else if (is_inequality(condition)) {
      const bool ascends = condition->name.starts_with('<') == holds;
      add({operands[ascends ? 0 : 1], operands[ascends ? 1 : 0], admits_nulls});
    }
  }

  /// Of `a < b OR b IS NULL`.
  void add_unless_null(const Exprs& arms) {
    const auto comparison = std::ranges::find_if(arms, is_inequality);
    const auto is_allowed = [&](const Expr& arm) {
      const auto is_tested = [&](const Expr& one) {
        return same(bare(one), bare(arm->operands[0]));
      };
      return arm == *comparison ||
             (arm->is_call("IS NULL") && std::ranges::any_of((*comparison)->operands, is_tested));
    };
    if (comparison != arms.end() && std::ranges::all_of(arms, is_allowed))
      add_condition(*comparison, true, true);
  }

  void add(const Inequality& given) {
    const Expr lesser = bare(given.lesser);
    const Expr greater = bare(given.greater);
    const std::optional<int> side = side_of(lesser, join_);
    if (side && side_of(greater, join_) == 1 - *side) return found[*side].push_back(given);
    // These two leave nulls out.
    if (lesser->is_call("greatest")) {
      for (const Expr& one : lesser->operands) add({one, given.greater, true});
    } else if (greater->is_call("least")) {
      for (const Expr& one : greater->operands) add({given.lesser, one, true});
    } else if (!given.admits_nulls && family_of(given.lesser) != Family::floating) {
      add_differences(lesser, greater);
    }
  }

  void add_differences(const Expr& lesser, const Expr& greater) {
    if (is_difference(lesser))
      add_difference(lesser->operands[0], lesser->operands[1], greater, true);
    if (is_difference(greater))
      add_difference(greater->operands[0], greater->operands[1], lesser, false);
    if (!lesser->is_call("abs") || !is_difference(bare(lesser->operands[0]))) return;
    const Exprs terms = bare(lesser->operands[0])->operands;
    for (const int i : {0, 1}) add_difference(terms[i], terms[1 - i], greater, true);
  }

  /// `a - b` is at most `bound`, or at least.
  void add_difference(const Expr& a, const Expr& b, const Expr& bound, bool is_at_most) {
    const std::optional<int> side = side_of(a, join_);
    if (!side || side_of(b, join_) != 1 - *side) return;
    const bool goes_with_a = side_of(bound, join_) == side;
    if (!goes_with_a && !holds_all(join_.inputs[1 - *side].columns, bound)) return;
    const Expr first = goes_with_a ? arithmetic("-", a, bound) : a;
    const Expr second = goes_with_a ? b : arithmetic("+", b, bound);
    add(is_at_most ? Inequality{first, second, false} : Inequality{second, first, false});
  }

  const Node& join_;
};

/// The four values as times that keep the order within each inequality, if there are such.
std::optional<Exprs> as_times(const Inequality& first, const Inequality& second) {
  Exprs values = {first.lesser, first.greater, second.lesser, second.greater};
  Exprs own = values;
  std::ranges::transform(own, own.begin(), bare);
  const auto suits = [&](const Expr& one) {
    return is_time(one->type) && family_of(one) == family_of(own[0]);
  };
  if (std::ranges::all_of(own, suits)) return own;
  std::optional<Exprs> alike = in_one_type(values);
  if (alike && family_of(alike->front()) == Family::decimal) {
    for (Expr& one : *alike) one = converted(one, arrow::float64());
  }
  return alike && is_time(alike->front()->type) ? alike : std::nullopt;
}

}  // namespace

std::optional<Overlap> find_overlap(const Node& join) {
  const Inequalities all(join);
  std::optional<Overlap> best;
  for (const Inequality& up : all.found[0]) {
    for (const Inequality& down : all.found[1]) {
      const std::optional<Exprs> times = as_times(up, down);
      if (!times) continue;
      Overlap overlap{{(*times)[0], (*times)[2]}, {(*times)[3], (*times)[1]}, {}};
      std::array<kernels::SpanKind, 2> kinds{};
      for (const int side : {0, 1}) {
        const bool is_point = same(overlap.starts[side], overlap.ends[side]);
        const bool admits_nulls =
            is_point ? up.admits_nulls && down.admits_nulls : up.admits_nulls || down.admits_nulls;
        kinds[side] = admits_nulls ? kernels::SpanKind::open_hull : kernels::SpanKind::hull;
        if (is_point) overlap.ends[side] = nullptr;
      }
      overlap.timing = kernels::TimeOptions::overlap(kinds[0], kinds[1]);
      // Two bounds on one value surely belong together.
      if (!overlap.ends[0] || !overlap.ends[1]) return overlap;
      if (!best) best = overlap;
    }
  }
  return best;
}

}  // namespace tenon::detail::sql
