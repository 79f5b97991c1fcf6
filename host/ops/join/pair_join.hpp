#pragma once

#include "host/base/limits.hpp"
#include "host/ops/range/partner_measures.hpp"
#include "kernels/portable/time_options.hpp"
#include "tenon/join.hpp"

namespace tenon::detail {

/// In place of the pairs: each left row once, and then these results.
struct PartnerAggregates {
  std::vector<expr::Measure> measures;
  /// Of the measures, and of the left row's columns.
  std::vector<expr::Assignment> results;
};

/// A call whose names have been resolved. Expressions name the columns of the inner join.
struct PairJoinPlan {
  Sides sides;
  std::optional<kernels::TimeOptions> time = {};
  expr::Exprs conditions = {};
  std::optional<PartnerAggregates> aggregates = {};
  /// Of an as-of join. Where its time has a number of the `closest`, it gives their ranks.
  std::vector<Distance> offsets = {};

  bool is_asof() const { return time && time->is_asof(); }
};

/// The one operator behind join, band, asof and overlap: rows pair up by key, and perhaps by time.
/// The plan stands for the options' keys and SQL.
std::shared_ptr<Rows> pair_join(const Limits& limits, const PairJoinPlan& plan,
                                const JoinOptions& options, const Context& context);

}  // namespace tenon::detail
