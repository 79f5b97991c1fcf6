// Decimals of up to 38 digits. Nearly all values fit 64 bits, and those need no check for overflow.
// Arrow's kernels take every value through its general 128-bit or 256-bit routines.
#pragma once

#include <arrow/datum.h>

#include <cstring>

#include "host/base/common.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::detail::expr {

using kernels::Int128;

constexpr Int128 power_of_ten(int exponent) {
  return exponent == 0 ? 1 : 10 * power_of_ten(exponent - 1);
}

inline void require_digits(bool fit) {
  if (!fit) throw Error(ErrorKind::bad_data, "a decimal overflows its 38 digits");
}

/// A value of an array of fixed width, which need not be aligned for it.
template <class Value>
Value value_at(const std::uint8_t* values, std::size_t row) {
  Value value;
  std::memcpy(static_cast<void*>(&value), values + row * sizeof(Value), sizeof(Value));
  return value;
}

inline const std::uint8_t* fixed_values(const arrow::ArrayData& array) {
  return array.GetValues<std::uint8_t>(1, array.offset * array.type->byte_width());
}

/// + - or * of `int64` or `decimal128` operands, as `type`, whose scale is that of the exact
/// result.
arrow::Datum decimal_arithmetic(char sign, const arrow::Datum& left, const arrow::Datum& right,
                                const TypePtr& type);
/// Of two `decimal128` operands of one scale. `symbol` is made of < = and >.
arrow::Datum compare_decimals(std::string_view symbol, const arrow::Datum& left,
                              const arrow::Datum& right);
/// Null unless the values are `int64` or `decimal128`, and `type` is a `decimal128` that holds all
/// that theirs does.
ArrayPtr as_wider_decimal(const ArrayPtr& values, const TypePtr& type);

}  // namespace tenon::detail::expr
