// Counts, sums and extremes over ranges of a sorted column. portable/range_summary.hpp has the
// rule.
//
// Memory: about 14 bytes a row, or 28 for an exact sum, and 7 more for a column with nulls.
#pragma once

#include <memory>

#include "kernels/column/aggregate.hpp"

namespace tenon::kernels {

/// Where a thread for each range writes its result.
struct RangeResults {
  std::uint8_t* values;
  /// Of a value. Counts and sums of floats have 8 bytes, and exact sums 16. An extreme has the type
  /// of its column.
  Row width;
  std::uint8_t* is_valid;  ///< a byte each
};

/// Any number of queues may use it at once.
class ColumnSummary {
 public:
  /// The column's rows stand in that order. But for counts and sums of floats, they are read as
  /// words, and it gives null if one is no word. Waits for the queue.
  static std::unique_ptr<ColumnSummary> of(Reduction reduction, const KeyColumn& values,
                                           bool has_nulls, std::span<const Row> order, Queue queue);
  virtual ~ColumnSummary() = default;

  /// Only queues work.
  virtual void over(std::span<const Range> ranges, RangeResults results, Queue queue) const = 0;
};

/// The row at the start of each range, or at its end; `no_row` for an empty one.
DeviceArray<Row> rows_at_ends(std::span<const Range> ranges, const Row* order, bool last,
                              Queue queue);

}  // namespace tenon::kernels
