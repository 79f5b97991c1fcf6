// Each worker reduces its batches to partial results, and sets them aside when its table outgrows
// the cache or its share of memory. They wait in a store, and are merged, in partitions if they are
// many. Memory is a table a worker, or a partition a worker.
#pragma once

#include "host/ops/aggregate/accumulators.hpp"
#include "host/ops/expr/projection.hpp"

namespace tenon::detail::expr {

struct GroupBy {
  Exprs keys;
  std::vector<Measure> measures = {};
};

/// The columns that grouping by `keys` gives: those, and then the measures.
SchemaPtr grouped_schema(const Exprs& keys, const std::vector<Measure>& measures);
/// One row for each key, on this thread, in the order in which keys first come.
BatchPtr summarised(const Batches& rows, const Exprs& keys, const std::vector<Measure>& measures);
/// The measures of rows whose groups are known: one row for each number below `count`.
BatchPtr summarised(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count,
                    const std::vector<Measure>& measures);
/// The measures that combine partial results of `measures`.
std::vector<Measure> merging(std::vector<Measure> measures);

/// Whether a GPU can make its partial results.
bool suits_device(const GroupBy& group_by);

/// Keys and operands are columns of the input. With no key there is exactly one row.
std::shared_ptr<Rows> aggregate_within(const Limits& limits, SourcePtr input, GroupBy group_by,
                                       const Context& context);

}  // namespace tenon::detail::expr
