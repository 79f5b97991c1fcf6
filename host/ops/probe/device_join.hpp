// A join whose columns are on a GPU, and stay there: only totals come back to the host.
//
// With a residual, the index gives every candidate pair. Those that pass mark their rows, and the
// rows that the join's kind gives alone follow from the marks.
#pragma once

#include "host/ops/common/device_assembler.hpp"
#include "host/ops/probe/built_join.hpp"

namespace tenon::detail {

using GroupStage = std::function<Step(const Batches&)>;

MatchColumns matched_on(const Side& side, const Columns& rows, KeyRules rules,
                        const TableBackend& tables);
/// Gives `stage` one group after another, each long enough for an index that sweeps so many rows.
Pipelines scan_for_device(const SideRead& probe, std::int64_t swept_rows,
                          std::vector<ValueRange> wanted, const TableBackend& tables,
                          ExecutionContext& exec, const GroupStage& stage);
/// Tries each half of a group. Call it while `DeviceFull` is being handled, which it throws again
/// if the group is short already.
Step in_halves(const Batches& group, const GroupStage& stage);

class DeviceJoin final : public BuiltJoin {
 public:
  /// Whether the device can test the predicate, and give the rows in the order asked for.
  static bool can_run(const JoinCondition& condition, Matching matching);

  DeviceJoin(const JoinCondition& condition, const SideRead& build, const ProbePlan& plan,
             MemoryReservation reservation, const TableBackend& tables, ExecutionContext& exec);

  Pipelines probe(SideRead other) override;

 private:
  /// Bounds outside which the other side's keys match nothing.
  std::vector<ValueRange> ranges_for(const Side& other) const;
  Step probe_group(const SideRead& other, const Batches& group);
  Task filter(const Columns& probe, DeviceRangesPtr candidates, const ArrayPtr& marks);
  Step rows_left_alone(const Columns& probe, const ArrayPtr& marks);
  Step last_pass();
  Step rows_of(const Columns* probe, DeviceRangesPtr pairs) const;

  const JoinCondition& condition_;
  const TableBackend& tables_;
  arrow::ArrayVector keys_;  // of the build side
  std::unique_ptr<TableIndex> index_;
  std::optional<DeviceAssembler> assembler_;
  Columns tested_;  // of the build side
  ArrayPtr build_marks_;
};

}  // namespace tenon::detail
