// Starts a pipeline at a source, in batches of a size that suits the next stage.
#pragma once

#include "host/column/flatten.hpp"

#include "host/exec/plan/source.hpp"

#include "host/exec/runtime/scheduler.hpp"

namespace tenon::detail {

struct Scan {
  ColumnList columns;
  /// A file's small batches are grouped until they reach either size. No group is longer than
  /// `most_rows`. A group that spans several splits is read by several workers.
  BlockSize least;
  std::int64_t most_rows;
  /// Its name in the statistics.
  std::string step;
  /// See `ScanRequest`.
  std::vector<ValueRange> wanted = {};
  std::vector<RowFilter> filters = {};
};

/// A scan in cache-sized batches.
Scan batch_scan(ColumnList columns, const Limits& limits, std::string step);

/// Calls `then` on each group of batches, in the source's order. If the source is an operator's
/// result, `then` becomes the next stage of that operator's pipelines.
Pipelines scan_groups(Source& source, Scan scan, ExecutionContext& exec,
                      std::function<Step(const Batches&)> then);
/// Some columns, batch by batch.
Pipelines scan_rows(Source& source, ColumnList columns, ExecutionContext& exec,
                    std::vector<ValueRange> wanted = {}, std::string step = "read");
/// Batches of any length and no columns. As little as possible is read or made.
Pipelines count_rows(Source& source, ExecutionContext& exec);

/// Makes a stream keep all its rows, so that it can be read more than once.
void hold(Source& source, ExecutionContext& exec);

/// Some columns of a whole source, decoded on every worker. A file's extent is an estimate, so the
/// reservation grows as batches arrive.
std::vector<Flattener> read_all(Source& source, ColumnList columns, MemoryReservation& reservation,
                                ExecutionContext& exec, std::string step);

/// The operator that gives a source's own rows, or the first `limit` of them.
std::shared_ptr<Rows> scan_within(const Limits& limits, SourcePtr source,
                                  std::optional<std::uint64_t> limit, const Context& context);

}  // namespace tenon::detail
