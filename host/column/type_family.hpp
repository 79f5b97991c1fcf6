// Which types can be compared as keys, and which type holds the values of two.
#pragma once

#include <algorithm>

#include "host/base/common.hpp"

namespace tenon::detail {

enum class Family : std::uint8_t {
  null,
  boolean,
  integer,
  floating,
  decimal,
  date,
  time,
  local_timestamp,
  zoned_timestamp,
  duration,
  interval,
  bytes,
  nested,
};

/// Looks through dictionaries, runs and extension types.
Family family_of(const TypePtr& type);

/// Whether one type is of the family `x` and the other of `y`.
inline bool are_of_families(const TypePtr& a, const TypePtr& b, Family x, Family y) {
  return std::minmax({family_of(a), family_of(b)}) == std::minmax({x, y});
}

bool is_text(arrow::Type::type id);
bool comparable(const TypePtr& a, const TypePtr& b);

/// 0 for a type that is no decimal.
int scale_of(const arrow::DataType& type);

/// The nanoseconds in one step of a date, time, timestamp or duration; 1 for any other type.
std::int64_t nanoseconds_per_tick(const arrow::DataType& type);

/// A type that holds the values of both, or null. For timestamps and durations it is the finer
/// unit, whose span is shorter: the caller checks that the coarser side's values fit.
TypePtr type_holding_both(const TypePtr& left, const TypePtr& right);

}  // namespace tenon::detail
