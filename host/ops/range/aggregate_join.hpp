// Gives each left row once, with measures of its partners.
//
// Where it can, it sorts the right side's operands by key and time, summarises them, and looks each
// left row's range up. Memory is then some 40 bytes a row for each measure. Otherwise it makes the
// pairs, a window at a time, and adds them to accumulators.
#pragma once

#include "host/ops/probe/join_index.hpp"
#include "host/ops/range/partner_measures.hpp"
#include "host/ops/range/summary.hpp"

namespace tenon::detail {

class AggregateJoin final : public BuiltJoin {
 public:
  /// The measures must outlive it too.
  AggregateJoin(const JoinCondition& condition, const PartnerMeasures& measures,
                const SideRead& right, const ProbePlan& plan, MemoryReservation reservation,
                Backend& backend, ExecutionContext& exec);

  Pipelines probe(SideRead other) override;

 private:
  /// The probe rows of one batch, with their codes.
  struct Probe {
    BatchPtr batch;
    Columns rows;
    Vector<std::uint64_t> codes;
  };

  void index(const JoinCondition& condition, const SideRead& right, Backend& backend);
  void summarise();
  Step probe_group(const SideRead& left, const Batches& group);
  Step by_ranges(const SideRead& left, const BatchPtr& batch, std::span<const Range> ranges);
  Step by_pairs(const SideRead& left, const Probe& probe);
  arrow::ArrayVector accumulated(const Columns& left, const Ranges& ranges);

  const PartnerMeasures& measures_;
  bool by_ranges_;
  bool is_overlap_;
  Columns right_;
  std::optional<Residual> residual_;
  std::optional<JoinIndex> index_;
  std::vector<std::unique_ptr<Summary>> summaries_;
  BatchSizing sizing_{};
};

}  // namespace tenon::detail
