// OVER. Rows are partitioned by key until a worker can hold its share. It sorts them by key and
// order, and then each row's frame is a range of those rows.
#pragma once

#include "host/ops/aggregate/aggregate.hpp"
#include "host/ops/sort/sort.hpp"

namespace tenon::detail::expr {

struct Frame {
  /// How far the first row and the last are after the current one. None is unbounded.
  std::array<std::optional<std::int64_t>, 2> offsets = {std::nullopt, 0};
  /// Otherwise it is RANGE: an offset is then 0, and takes in the row's peers.
  bool counts_rows = false;
  /// For RANGE with distances: the order's value, and the values at which the frame starts and
  /// ends. They are columns of one type.
  Exprs values = {};
};

struct WindowCall {
  /// Its function may also be row_number, rank, dense_rank, ntile or nth_value.
  Measure measure;
  Frame frame = {};
  /// The tiles of ntile. The place of nth_value, from 1, or 0 for the last.
  std::int64_t number = 0;
};

/// Adds a column for each call.
struct Over {
  Exprs keys;
  std::vector<SortKey> order;
  std::vector<WindowCall> calls;
};

/// On this thread. The rows come sorted.
BatchPtr with_window_values(const BatchPtr& rows, const Over& over);

/// All that `over` names are columns of the input.
std::shared_ptr<Rows> window_within(const Limits& limits, SourcePtr input, Over over,
                                    const Context& context);

}  // namespace tenon::detail::expr
