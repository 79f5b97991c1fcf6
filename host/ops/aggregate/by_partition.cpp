#include "host/ops/aggregate/by_partition.hpp"

#include "host/exec/plan/sink.hpp"

namespace tenon::detail::expr {

Pipelines ByPartition::each_partition(KeyedInput rows, ExecutionContext& exec) {
  worker_bytes_ =
      std::min(exec.room() / 2 / exec.workers().count(), 4 * exec.limits().string_bytes) + 1;
  Partition whole;
  whole.inputs.push_back(std::move(rows));
  const KeyRules rules{.nulls_equal = true};
  co_yield run_partitioned(std::move(whole), rules, false, exec);
  co_yield process_waiting(exec);
}

// Short partitions stay in cache, and give every worker some.
std::int64_t ByPartition::partitions_for(Extent held, ExecutionContext& exec) {
  return 1 + std::max(bytes_to_process(held) / worker_bytes_,
                      held.rows / (2 * exec.limits().batch_rows));
}

std::optional<Pipelines> ByPartition::in_memory(const Partition& partition,
                                                ExecutionContext& exec) {
  const Extent held = held_extent(partition, exec);
  const bool will_do = partition.depth == 0 ? partitions_for(held, exec) == 1
                                            : bytes_to_process(held) < worker_bytes_ &&
                                                  held.rows < 4 * exec.limits().block_rows;
  return will_do || partition.inputs[0].keys.empty() ? one_key(partition, exec) : std::nullopt;
}

/// A partition is one worker's, so several wait to be processed side by side.
std::optional<Pipelines> ByPartition::one_key(const Partition& partition, ExecutionContext& exec) {
  const Extent held = held_extent(partition, exec);
  const std::int64_t bytes = bytes_to_process(held);
  if (bytes > exec.room() + exec.limits().block_bytes || held.rows > exec.limits().build_rows)
    refuse_size(held);
  waiting_.push_back(std::static_pointer_cast<Store>(partition.inputs[0].source));
  const bool can_wait = std::ssize(waiting_) < exec.limits().fan_out && bytes < worker_bytes_;
  return can_wait ? Pipelines() : process_waiting(exec);
}

Pipelines ByPartition::process_waiting(ExecutionContext& exec) {
  std::vector<StorePtr> stores = std::exchange(waiting_, {});
  std::int64_t most = 0;
  for (const StorePtr& store : stores)
    most = std::max(most, bytes_to_process(store->extent(all_columns(*store->schema()))));
  const std::int64_t others =
      std::min<std::int64_t>(exec.workers().count(), std::ssize(stores)) - 1;
  const MemoryReservation tables = exec.reserve(most + others * std::min(most, worker_bytes_));
  Task each = parallel_tasks(stores.size(), [&](std::uint64_t i) {
    return in_slices(process(batches_in(*std::exchange(stores[i], nullptr)), exec),
                     exec.limits().batch_rows, [](const BatchPtr& slice) { return Step{slice}; });
  });
  co_yield std::move(each);
}

}  // namespace tenon::detail::expr
