// SQL's aggregate functions, in terms of the few that accumulators have.
#pragma once

#include "host/ops/aggregate/accumulators.hpp"

namespace tenon::detail::sql {

using namespace expr;

struct AggregateCall {
  std::string name;
  /// None for count(*).
  Exprs operands = {};
  bool is_distinct = false;
  Expr filter = nullptr;
  /// In a stream's windows, whose partial results are part of checkpoint format 1.
  bool is_streamed = false;
};

/// Gives a measure's value. Its operand may be any expression, and its column has only a type.
using AddMeasure = std::function<Expr(Measure)>;

const std::vector<std::string>& aggregate_names();
Expr aggregate_value(AggregateCall aggregate, const AddMeasure& add);

}  // namespace tenon::detail::sql
