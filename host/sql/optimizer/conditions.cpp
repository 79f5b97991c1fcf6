#include "host/sql/optimizer/conditions.hpp"

#include "host/ops/expr/functions.hpp"

namespace tenon::detail::sql {
namespace {

/// The conjuncts of each arm.
std::vector<Exprs> arms_of(const Expr& condition) {
  if (!condition->is_call("OR")) return {conjuncts_of(condition)};
  std::vector<Exprs> arms;
  for (const Expr& operand : condition->operands)
    std::ranges::move(arms_of(operand), std::back_inserter(arms));
  return arms;
}

/// Null if an arm is empty, and so true.
Expr from_arms(const std::vector<Exprs>& arms) {
  Exprs each;
  for (const Exprs& arm : arms) {
    if (arm.empty()) return nullptr;
    each.push_back(conjunction(arm));
  }
  return disjunction(each);
}

bool say_the_same(const Expr& a, const Expr& b) {
  return same(a, b) ||
         (is_equality(a) && b->is_call(a->name) && same(a->operands[0], b->operands[1]) &&
          same(a->operands[1], b->operands[0]));
}

}  // namespace

Exprs take_within(Exprs& conditions, const ColumnSet& columns) {
  const auto taken = std::ranges::stable_partition(
      conditions, [&](const Expr& one) { return !holds_all(columns, one); });
  Exprs within(taken.begin(), taken.end());
  conditions.erase(taken.begin(), taken.end());
  return within;
}

bool is_equality(const Expr& condition) {
  return condition->is_call("=") || condition->is_call(null_safe_equality);
}

Exprs factored(const Exprs& conditions) {
  Exprs all;
  for (const Expr& condition : conditions) {
    if (!condition->is_call("OR")) {
      all.push_back(condition);
      continue;
    }
    std::vector<Exprs> arms = arms_of(condition);
    const std::size_t before = all.size();
    for (const Expr& candidate : Exprs(arms[0])) {
      const auto is_it = std::bind_front(say_the_same, candidate);
      if (!std::ranges::all_of(arms,
                               [&](const Exprs& arm) { return std::ranges::any_of(arm, is_it); }))
        continue;
      all.push_back(candidate);
      for (Exprs& arm : arms) std::erase_if(arm, is_it);
    }
    if (const Expr rest = all.size() == before ? condition : from_arms(arms)) all.push_back(rest);
  }
  return all;
}

Exprs implied_within(const Exprs& conditions, const ColumnSet& columns) {
  Exprs implied;
  for (const Expr& condition : conditions) {
    if (!condition->is_call("OR") || holds_all(columns, condition)) continue;
    std::vector<Exprs> arms = arms_of(condition);
    for (Exprs& arm : arms) arm = take_within(arm, columns);
    if (const Expr own = from_arms(arms)) append(implied, factored({own}));
  }
  return implied;
}

bool rejects_nulls(const Expr& condition, const ColumnSet& columns) {
  const auto is_one = [&](const Expr& operand) {
    return bare(operand)->kind == Expression::Kind::column && columns.contains(bare(operand));
  };
  if (condition->kind != Expression::Kind::call) return false;
  const Exprs& operands = condition->operands;
  if (condition->name == "NOT")
    return operands[0]->is_call("IS NULL") && is_one(operands[0]->operands[0]);
  if (condition->name == "IN" || condition->name == "LIKE") return is_one(operands[0]);
  return condition->name.find_first_not_of("<=>") == std::string::npos &&
         std::ranges::any_of(operands, is_one);
}

}  // namespace tenon::detail::sql
