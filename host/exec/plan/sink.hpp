// The sink that every operator uses for rows that must wait.
#pragma once

#include <arrow/memory_pool.h>

#include "host/exec/plan/store.hpp"
#include "host/exec/runtime/scheduler.hpp"

namespace tenon::detail {

/// An empty store that holds all the columns.
StorePtr store_for(std::string name, const SchemaPtr& schema, const ExecutionContext& exec);
/// Appends each block to `store`. The store and the context must outlive the sink.
Sink store_sink(Store& store, ExecutionContext& exec);
/// Runs `pipelines` to their end, and appends their rows to `store` in order.
void materialize(Pipelines pipelines, Store& store, ExecutionContext& exec);

/// The rows of a store that holds all the columns, on this thread.
NextBatch read_in_order(Store& store);
/// Likewise, and at least one batch.
Batches batches_in(Store& store);

/// Arrow's pool keeps what it gets back, and the budget counts that as free. Fresh pages are slow
/// to get, so it may keep them while the plan is far from its limit.
inline void release_freed_memory(const ExecutionContext& exec) {
  if (arrow::default_memory_pool()->max_memory() > exec.room() / 8)
    arrow::default_memory_pool()->ReleaseUnused();
}

}  // namespace tenon::detail
