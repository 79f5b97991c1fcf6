// What a join gives: its layout and, with aggregates, what is computed from that.
#pragma once

#include "host/ops/join/pair_join.hpp"

namespace tenon::detail {

class JoinColumns {
 public:
  /// `offsets` is their type, or null.
  JoinColumns(const PairJoinPlan& plan, const JoinOptions& options, const TypePtr& offsets,
              ExecutionContext& exec);

  SchemaPtr schema() const { return results_ ? results_ : layout.schema(); }
  /// From rows of the layout to rows of the schema.
  Pipelines finish(Pipelines rows, ExecutionContext& exec) const;

  /// With aggregates, its right columns are places among the measures.
  Layout layout{{}};

 private:
  void lay_out_aggregates(const PartnerAggregates& aggregates, std::vector<ResultColumn> left,
                          const std::vector<Selection>& select);

  expr::Projection projection_;
  SchemaPtr results_;  // null without aggregates
};

}  // namespace tenon::detail
