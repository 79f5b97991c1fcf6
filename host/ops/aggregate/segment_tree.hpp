#pragma once

#include "host/ops/aggregate/aggregate.hpp"

namespace tenon::detail::expr {

/// The rows [first, end).
using RowRange = std::pair<Row, Row>;

/// Merges any range of partial results from few nodes. Level k has one for each 2^k rows.
class SegmentTree {
 public:
  /// `measures` are `merging` ones. No range will be longer than `longest`.
  SegmentTree(const BatchPtr& leaves, std::vector<Measure> measures, Row longest);

  /// A row for each range. An empty one has nulls.
  BatchPtr over(std::span<const RowRange> ranges) const;

 private:
  std::vector<Measure> measures_;
  std::vector<Row> starts_ = {0};
  BatchPtr nodes_;
};

}  // namespace tenon::detail::expr
