// A join of any size, as in-memory joins that each fit the budget and the device.
//
// If the build side does not fit, both sides are partitioned. What stays too large is one key, and
// goes in blocks of rows, or for aggregates in mapped files. Where order matters, rows carry their
// numbers, and the partitions' results are merged by them.
#pragma once

#include "host/exec/plan/placement.hpp"
#include "host/exec/spill/merge.hpp"
#include "host/ops/probe/device_join.hpp"
#include "host/ops/probe/in_memory_join.hpp"
#include "host/ops/range/partner_measures.hpp"

namespace tenon::detail {

struct JoinJob {
  JoinCondition condition;
  How how;
  bool ordered;
  const Layout* layout;  ///< null where rows are only counted
  const PartnerMeasures* measures = nullptr;
};

/// The two sides, of which one will be indexed.
struct BuildProbe {
  bool build_left;
  SideRead build;
  SideRead probe;

  /// Indexes the side that seems the smaller, where the job allows.
  static BuildProbe by_size(const JoinJob& job, const SideRead& left, const SideRead& right);
  /// Likewise, but reads streams ahead until the build side is held whole. What the probe side then
  /// holds is no larger.
  static BuildProbe settled(const JoinJob& job, const SideRead& left, const SideRead& right,
                            ExecutionContext& exec);

  const SideRead& left() const { return build_left ? build : probe; }
  const SideRead& right() const { return build_left ? probe : build; }
};

class PartitionedJoin final : PartitionedOperator {
 public:
  PartitionedJoin(const JoinJob& job, BuildProbe whole, ExecutionContext& exec);

  const BuildProbe& sides() const { return whole_; }
  Placement& placement() { return placement_; }
  /// Whether it will first try to do all its work on the GPU that its inputs are on.
  bool tries_device_tables() const;
  /// The join must outlive them.
  Pipelines pipelines();

 private:
  struct Block {
    SideRead rows;
    std::unique_ptr<BuiltJoin> join;
  };

  Extent held_extent(const Partition& partition, ExecutionContext& exec) override;
  std::int64_t partitions_for(Extent held, ExecutionContext& exec) override;
  std::optional<Pipelines> in_memory(const Partition& partition, ExecutionContext& exec) override;
  std::optional<Pipelines> one_key(const Partition& partition, ExecutionContext& exec) override;

  Pipelines probe_and_count(std::unique_ptr<BuiltJoin> join, SideRead probe);
  std::unique_ptr<BuiltJoin> attempt_on_tables();
  Pipelines join_in_blocks(BuildProbe sides);
  Pipelines asof_in_blocks(BuildProbe sides);
  Pipelines aggregate_paged(BuildProbe sides);
  void count_reversed(const BuildProbe& sides);
  void report() const;
  Pipelines in_place(Pipelines part);

  BuildProbe sides_of(const Partition& partition) const;
  ProbePlan plan_for(const BuildProbe& sides, bool is_part) const;
  std::unique_ptr<BuiltJoin> attempt(const SideRead& build, const ProbePlan& plan);
  Block next_block(const SideRead& build, std::int64_t& first, const ProbePlan& plan);
  SideRead filter_by_blocks(const BuildProbe& sides, bool keep_build, Matching matching);

  JoinJob job_;
  BuildProbe whole_;
  ExecutionContext& exec_;
  Placement placement_;
  std::unique_ptr<TableBackend> tables_;
  std::optional<Layout> numbered_layout_;
  std::optional<Merge> merge_;
  JoinCounts counts_;
  bool counts_all_ = true;  // a join in blocks counts no matches
};

}  // namespace tenon::detail
