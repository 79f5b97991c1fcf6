// A join of rows on the host, where a GPU may do the matching. Memory is the build side and its
// index, and a few batches a worker.
#pragma once

#include "host/ops/common/assembler.hpp"
#include "host/ops/probe/built_join.hpp"
#include "host/ops/probe/join_index.hpp"

namespace tenon::detail {

class InMemoryJoin final : public BuiltJoin {
 public:
  InMemoryJoin(const JoinCondition& condition, const SideRead& build, const ProbePlan& plan,
               MemoryReservation reservation, Backend& backend, ExecutionContext& exec);

  Pipelines probe(SideRead other) override;

 private:
  using ProbePtr = std::shared_ptr<const Assembler::Probe>;

  Step probe_group(const SideRead& other, const Batches& group);
  /// Unless `staged` is null, it has the rows' codes.
  Step probe_rows(const Side& side, const Columns& rows, const Vector<std::uint64_t>& codes,
                  StagedProbe* staged = nullptr);
  ProbePtr prepared(const Columns& rows) const;
  bool searches_closest() const { return condition_.predicate && condition_.is_asof(); }
  Step search_closest(const Side& side, const Columns& all);
  Step expand(const ProbePtr& batch, const std::shared_ptr<const Ranges>& ranges) const;
  Step filter(const ProbePtr& batch, const std::shared_ptr<const Ranges>& ranges,
              std::uint64_t first, Residual::Cursor cursor);
  Step last_pass();
  Step rows_of(const ProbePtr& batch, const Pairs& pairs) const;

  const JoinCondition& condition_;
  BatchSizing sizing_{};
  std::optional<Residual> residual_;
  std::vector<std::shared_ptr<const KeyFilter>> key_filters_;
  std::optional<JoinIndex> index_;
  std::optional<Assembler> assembler_;
};

}  // namespace tenon::detail
