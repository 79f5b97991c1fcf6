// Aggregates over partners: what both devices' forms share.
#pragma once

#include "host/ops/aggregate/accumulators.hpp"
#include "host/ops/expr/projection.hpp"
#include "host/ops/probe/built_join.hpp"

namespace tenon::detail {

class PartnerMeasures {
 public:
  /// The operands are any expressions over the `inner` join's columns.
  PartnerMeasures(std::vector<expr::Measure> given, const std::vector<ResultColumn>& inner);

  /// Whether a row's measures follow from its range of the sorted right side, so that no pair need
  /// be made. Of an overlap, only the count does.
  bool go_by_ranges(const JoinCondition& condition) const;

  /// Their operands are columns that `operands` makes.
  std::vector<expr::Measure> measures;
  PairColumns columns;
  expr::Projection operands;
};

/// Equal keys are a band of rows that all have one time.
inline TimeCondition as_band(const JoinCondition& condition) {
  return condition.on_time(false).value_or(TimeCondition{});
}

/// The result rows of a group of probe batches, which have the columns `read`. The layout's right
/// columns are places in `measured`.
Step with_measures(const Batches& group, const ColumnList& read, const arrow::ArrayVector& measured,
                   const Layout& layout);

}  // namespace tenon::detail
