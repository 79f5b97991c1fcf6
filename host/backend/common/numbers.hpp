// The arithmetic and the aggregates that a device can compute.
#pragma once

#include "host/backend/common/condition.hpp"

namespace tenon::detail {

struct Formula {
  /// + - * /, or = to convert the first operand, or ? to take the first where `condition` is true
  /// and the second elsewhere.
  char sign;
  std::array<Condition::Operand, 2> operands;
  /// `int64`, `double` or `decimal128`. No exact operand has more decimal places.
  TypePtr type;
  Condition condition = {};
};

struct DeviceMeasure {
  /// count_all, count, sum, min or max. The last two take no text. Over ranges, also first and
  /// last.
  std::string function;
  /// Null for count_all.
  ArrayPtr operand;
  /// A sum's is `double` or `decimal128`.
  TypePtr type;
};

}  // namespace tenon::detail
