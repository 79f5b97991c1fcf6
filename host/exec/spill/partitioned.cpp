#include "host/exec/spill/partitioned.hpp"

#include "host/exec/plan/sink.hpp"

namespace tenon::detail {
namespace {

/// More than the least: partitions differ in size, and their stores take some of the budget.
int fan_out_for(std::int64_t least_partitions, const Limits& limits) {
  return static_cast<int>(std::min<std::int64_t>(least_partitions * 5 / 3 + 1, limits.fan_out));
}

}  // namespace

Extent PartitionedOperator::held_extent(const Partition& partition, ExecutionContext& /*exec*/) {
  Extent all;
  for (const KeyedInput& input : partition.inputs)
    all = {all.rows + input.extent().rows, all.bytes + input.extent().bytes};
  return all;
}

Pipelines PartitionedOperator::run_partition(Partition partition,
                                             std::optional<std::int64_t> parent_rows,
                                             KeyRules rules, bool nulls_together,
                                             ExecutionContext& exec) {
  const Extent held = held_extent(partition, exec);
  std::optional<Pipelines> work = in_memory(partition, exec);
  if (!work && parent_rows && held.rows * 10 >= *parent_rows * 9) work = one_key(partition, exec);
  if (work) {
    co_yield std::move(*work);
    co_return;
  }

  Partitioning plan{1, partition.depth, rules, {}, nulls_together};
  for (const KeyedInput& first = partition.inputs[0]; const int key : first.keys)
    plan.key_types.push_back(first.source->schema()->field(key)->type());
  if (!plan.key_types.empty()) plan.count = fan_out_for(partitions_for(held, exec), exec.limits());
  std::vector<Partition> children(plan.count, Partition{{}, partition.depth + 1});
  for (KeyedInput& input : partition.inputs) {
    std::vector<KeyedInput> parts = hash_partition(std::exchange(input, {}), plan, exec);
    for (int i = 0; i < plan.count; ++i) children[i].inputs.push_back(std::move(parts[i]));
  }
  release_freed_memory(exec);
  for (Partition& child : children) {
    if (PartitionedOperator::held_extent(child, exec).rows > 0)
      co_yield run_partition(std::move(child), held.rows, rules, nulls_together, exec);
  }
}

}  // namespace tenon::detail
