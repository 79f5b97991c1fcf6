// The SQL that a join's options hold. It names the columns of a pair, and has no subqueries.
#pragma once

#include "host/ops/aggregate/accumulators.hpp"
#include "host/ops/expr/projection.hpp"

namespace tenon::detail::sql {

/// The operands of its ANDs.
expr::Exprs pair_conditions(const std::string& text, const arrow::Schema& pair);

struct PairAggregates {
  /// Their operands are expressions over the pair.
  std::vector<expr::Measure> measures;
  /// Each item of the select list, over the measures and the pair's first columns.
  std::vector<expr::Assignment> results;
};
PairAggregates pair_aggregates(const std::string& text, const arrow::Schema& pair,
                               int left_columns);

}  // namespace tenon::detail::sql
