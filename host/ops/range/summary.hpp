// One measure over any range of a sorted column. kernels/portable/range_summary.hpp has the rule.
#pragma once

#include "host/backend/common/backend.hpp"
#include "host/ops/aggregate/accumulators.hpp"

namespace tenon::detail {

class Summary {
 public:
  /// `values` are the operand's, or null where there is none. The measure is not holistic.
  static std::unique_ptr<Summary> of(const expr::Measure& measure, const ArrayPtr& values,
                                     const Workers& workers);
  /// At most, beside the values themselves.
  static std::int64_t bytes_per_row(const expr::Measure& measure);
  virtual ~Summary() = default;

  /// A value for each range, of the measure's type. Thread-safe.
  virtual ArrayPtr over(std::span<const Range> ranges) const = 0;
};

}  // namespace tenon::detail
