// Turns the joins of a streaming query's plan into a tree of stream joins.
#pragma once

#include "host/sql/binder/catalog.hpp"
#include "host/sql/streaming/stream_input.hpp"

namespace tenon::detail::sql {

struct PlannedJoin {
  JoinQuery query;
  /// What it gives, apart from `_op`.
  ColumnSet columns;
  /// Whether it, or a join that feeds it, waits for stream time.
  bool is_timed = false;
  /// How far a time in its rows may be behind stream time less the grace, and how far apart two
  /// are.
  Distance delay = 0;
  Distance spread = 0;
  /// How far the row's own time, which a window goes by, may be behind.
  Distance row_delay = 0;
  /// That time, if it was asked for.
  Expr row_time = nullptr;
};

/// `bottom` is a join, or a lone scan, which is joined with an empty table. It must outlive the
/// run.
PlannedJoin plan_joins(const Node& bottom, const std::optional<Window>& window,
                       const Catalog& catalog);

/// Of two streams: the band of ON, or else the window of GROUP BY each way.
std::optional<kernels::TimeOptions> reach_of(const Node& join, const std::optional<Window>& window);

}  // namespace tenon::detail::sql
