// Build once, probe in batches: one side is loaded, coded and indexed, and the other streams past.
// This is what the join of host rows and the join of a GPU's tables share.
#pragma once

#include <atomic>

#include "host/ops/common/layout.hpp"
#include "host/ops/probe/residual.hpp"

namespace tenon::detail {

/// When two rows match.
struct JoinCondition {
  KeyRules rules;
  std::optional<kernels::TimeOptions> time = {};
  kernels::TimeUnit unit = {};
  const Predicate* predicate = nullptr;

  bool is_asof() const { return time && time->is_asof(); }
  bool is_overlap() const { return time && time->pick == kernels::Pick::overlap; }
  std::optional<TimeCondition> on_time(bool build_left) const {
    if (!time) return {};
    return TimeCondition{unit, time->match(unit, build_left)};
  }
};

/// A side, with the columns that are read from it.
struct SideRead {
  Side side;
  ColumnList read;
  /// Rows with a value outside one of these are of no use to the join's consumer.
  std::vector<ValueRange> wanted = {};

  Extent extent() const { return side.source->extent(read); }
  KeyedInput keyed() const { return {side.source, read, side.keys}; }
  SideRead with_rows(SourcePtr rows) const { return {side.with_rows(std::move(rows)), read}; }
};

struct ProbePlan {
  bool build_left;
  Matching matching;
  /// Null where rows are only counted.
  const Layout* layout;
  /// Otherwise its rows are for a later pass, and count towards no limit.
  bool gives_result = true;
};

struct JoinCounts {
  struct Side {
    std::uint64_t rows = 0;
    std::uint64_t unmatched = 0;  ///< if the context counts them
    std::uint64_t reversed = 0;   ///< spans that end before they start
  };
  std::array<Side, 2> sides = {};  ///< the left, and the right
  bool has_match = false;

  void add(const JoinCounts& more) {
    for (const int i : {0, 1}) {
      sides[i].rows += more.sides[i].rows;
      sides[i].unmatched += more.sides[i].unmatched;
      sides[i].reversed += more.sides[i].reversed;
    }
    has_match |= more.has_match;
  }
};

/// The condition, layout, backend and context must outlive the join, and the join its pipelines.
class BuiltJoin {
 public:
  virtual ~BuiltJoin() = default;

  /// Streams the other side past, and then gives the last pass. Call it once.
  virtual Pipelines probe(SideRead other) = 0;

  /// After `probe`.
  JoinCounts counts() const {
    const std::uint64_t probes = offered_rows_.value_or(probed_rows_);
    JoinCounts::Side build{static_cast<std::uint64_t>(build_rows_), unmatched_builds_,
                           reversed_[0]};
    JoinCounts::Side probe{probes, unmatched_probes_ + probes - probed_rows_, reversed_[1]};
    const bool has_match = probed_rows_ > unmatched_probes_;
    return plan_.build_left ? JoinCounts{{build, probe}, has_match}
                            : JoinCounts{{probe, build}, has_match};
  }

 protected:
  BuiltJoin(const SideRead& build, const ProbePlan& plan, MemoryReservation reservation,
            ExecutionContext& exec)
      : reservation_(std::move(reservation)),
        plan_(plan),
        exec_(exec),
        matching_(plan.matching),
        build_rows_(build.extent().rows) {
    if (exec.counts_unmatched() && matching_.last_pass == LastPass::none)
      matching_.last_pass = LastPass::unmatched;
    matching_.count_only = !plan.layout;
  }

  /// Whether a last pass of so many rows is part of the result.
  bool count_last_pass(std::uint64_t rows) {
    unmatched_builds_ = matching_.last_pass == LastPass::matched ? build_rows_ - rows : rows;
    return plan_.matching.last_pass != LastPass::none;
  }

  MemoryReservation reservation_;
  ProbePlan plan_;
  ExecutionContext& exec_;
  Matching matching_;  // the plan's, with a last pass where that is needed to count
  std::int64_t build_rows_;
  std::optional<std::uint64_t> offered_rows_;  // a source may skip those that cannot match
  std::atomic<std::uint64_t> probed_rows_ = 0;
  std::atomic<std::uint64_t> unmatched_probes_ = 0;
  std::array<std::uint64_t, 2> reversed_ = {};  // build spans, and probe spans

 private:
  std::uint64_t unmatched_builds_ = 0;
};

}  // namespace tenon::detail
