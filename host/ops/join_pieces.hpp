// A join of any size, as passes that each fit in memory and on the device.
//
// If the indexed side does not fit, both sides are split by key, again and again. What is left too
// large is one key, and goes in blocks of rows. Where order matters, rows carry their numbers, and
// the pieces' results are merged by them.
#pragma once

#include "host/engine/merge.hpp"
#include "host/engine/placement.hpp"
#include "host/ops/join_pass.hpp"

namespace tenon::detail {

struct JoinJob {
  JoinCondition condition;
  How how;
  bool ordered;
  const Layout* layout;  ///< null where rows are only counted
};

/// The two sides, of which one will be indexed.
struct Roles {
  bool build_left;
  SideRead build;
  SideRead probe;

  /// Indexes the lighter side where the job allows. A stream is read ahead only until that is
  /// clear, so what it holds never exceeds the smaller side.
  static Roles of(const JoinJob& job, const SideRead& left, const SideRead& right, const Run& run);

  const SideRead& left() const { return build_left ? build : probe; }
  const SideRead& right() const { return build_left ? probe : build; }
};

class JoinPieces {
 public:
  JoinPieces(const JoinJob& job, const Roles& roles, Run& run);

  Placement& placement() { return placement_; }
  /// It outlives them.
  Phases join(Roles whole);

 private:
  struct Block {
    SideRead rows;
    std::unique_ptr<JoinPass> pass;
  };

  Phases join_piece(Roles roles, int depth, std::optional<std::int64_t> rows_before_split);
  Phases split_and_join(Roles roles, int depth);
  Phases join_in_blocks(Roles roles);
  Phases asof_in_blocks(Roles roles);

  PassPlan plan_for(const Roles& roles, int depth) const;
  std::unique_ptr<JoinPass> attempt(const SideRead& build, const PassPlan& plan);
  Block next_block(const SideRead& build, std::int64_t& first, const PassPlan& plan);
  SideRead sift(const Roles& roles, bool keep_build, Matching matching);
  std::optional<Merge> merge();

  JoinJob job_;
  Run& run_;
  Placement placement_;
  std::optional<Layout> numbered_layout_;
  std::int64_t left_rows_ = 0;
  std::optional<Stats::Unmatched> unmatched_ = Stats::Unmatched{};
};

}  // namespace tenon::detail
