// Ways to hand one operator's rows to the next.
#pragma once

#include "host/engine/phases.hpp"
#include "host/engine/run.hpp"
#include "host/engine/store.hpp"

namespace tenon::detail {

/// Called on every worker at once. It may give null.
using BatchMap = std::function<BatchPtr(const BatchPtr&)>;

/// The same work, with `map` applied to each batch by the worker that made it.
Phases mapped(Phases phases, BatchMap map);

/// Which rows are taken.
struct Intake {
  bool ordered = true;
  std::optional<std::uint64_t> limit = {};
};

/// Appends each block to `store`. Both outlive it.
Consumer stowing(Store& store, Run& run);
/// Runs `phases` to their end, or to the limit.
void drain(Phases phases, Intake intake, BlockSize size, const Consumer& consume, Run& run);
/// Likewise, and appends their rows to `store`.
void pour(Phases phases, Store& store, Run& run, Intake intake = {});

/// An empty store that holds all the columns.
StorePtr store_for(std::string name, const SchemaPtr& schema, const Run& run);
/// The rows of such a store, on this thread.
NextBatch read_in_order(Store& store);
/// Likewise, and at least one batch.
Batches batches_in(Store& store);
/// A source's own rows, in order.
Task all_rows(Source& source, Run& run);

}  // namespace tenon::detail
