// Both sides' rows by key, for a user-defined join. Keys are numbered and sort columns ranked on
// the host, and the backend sorts the resulting points.
#pragma once

#include <array>

#include "host/engine/backend.hpp"
#include "host/ops/side.hpp"

namespace tenon::detail {

struct GroupedSide {
  Columns rows;
  std::vector<int> sort_by;
  Vector<Row> order = {};   ///< the rows, one group after another
  Vector<Row> starts = {};  ///< where each group starts in `order`, and then the end
  Row null_group = 0;       ///< the group of the rows with a null key, or past the last
};

/// Sets `order` and `starts` of both sides, which get the same groups. None is empty on both.
/// A side's rows with a null key form a group of their own, unless nulls are equal.
void group_sides(const Sides& sides, std::array<GroupedSide, 2>& grouped, KeyRules rules,
                 Backend& backend, Run& run);

}  // namespace tenon::detail
