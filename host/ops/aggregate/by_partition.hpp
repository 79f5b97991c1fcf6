#pragma once

#include "host/exec/spill/partitioned.hpp"

namespace tenon::detail::expr {

/// Work that needs all the rows of a key at once, and in which each worker takes whole partitions.
/// Null keys are equal.
class ByPartition : PartitionedOperator {
 protected:
  /// `rows` are in a store.
  Pipelines each_partition(KeyedInput rows, ExecutionContext& exec);

  virtual std::int64_t bytes_to_process(Extent extent) const = 0;
  /// Thread-safe. There is at least one batch.
  virtual BatchPtr process(const Batches& rows, ExecutionContext& exec) const = 0;
  /// Of one key that is beyond the memory limit. If it returns, the key is processed all the same.
  virtual void refuse_size(Extent /*extent*/) const {}

 private:
  std::int64_t partitions_for(Extent held, ExecutionContext& exec) override;
  std::optional<Pipelines> in_memory(const Partition& partition, ExecutionContext& exec) override;
  std::optional<Pipelines> one_key(const Partition& partition, ExecutionContext& exec) override;
  Pipelines process_waiting(ExecutionContext& exec);

  std::int64_t worker_bytes_ = 0;
  std::vector<StorePtr> waiting_;
};

}  // namespace tenon::detail::expr
