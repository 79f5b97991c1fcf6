// What follows from a condition.
#pragma once

#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

/// Moves the conditions that need only these columns out of `conditions`.
Exprs take_within(Exprs& conditions, const ColumnSet& columns);
/// = or IS NOT DISTINCT FROM.
bool is_equality(const Expr& condition);
/// The same conditions, where what every arm of an OR repeats stands by itself.
Exprs factored(const Exprs& conditions);
/// What the ORs among the conditions, which need other columns too, imply for these alone.
Exprs implied_within(const Exprs& conditions, const ColumnSet& columns);
/// Whether it plainly fails where these columns are null.
bool rejects_nulls(const Expr& condition, const ColumnSet& columns);

}  // namespace tenon::detail::sql
