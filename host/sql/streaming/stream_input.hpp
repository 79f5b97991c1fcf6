// One side of a streaming query's join. Every record stays in its place, so offsets hold; one that
// fails a filter is marked as a tombstone, which a stream ignores and a table removes its key for.
#pragma once

#include "host/sql/plan/plan.hpp"
#include "host/stream/runtime/join_tree.hpp"

namespace tenon::detail::sql {

/// It has the node's columns, then `more`, and then the tombstones.
struct SideColumns {
  /// It only filters and computes on a scan or a join, and outlives the run.
  const Node& node;
  /// Computed from the columns of that scan or join.
  std::vector<Assignment> more = {};
  /// A column that is null in a record that fails a filter. A versioned table ignores a record
  /// with no time.
  std::string voided = {};
};

/// The scan or the join under a node that only filters and computes.
const Node& bottom_of(const Node& node);

JoinInput scanned_input(const SideColumns& columns, const Context& context);
JoinInput joined_input(const SideColumns& columns, JoinQuery join);

}  // namespace tenon::detail::sql
