#pragma once

#include <chrono>
#include <concepts>

namespace tenon {

/// How far apart two times are: a plain number for numeric columns, and a `std::chrono` duration
/// for dates, times and timestamps.
struct Distance {
  template <class Number>
    requires std::integral<Number> || std::floating_point<Number>
  Distance(Number number) : amount(number) {}
  template <class Rep, class Period>
  Distance(std::chrono::duration<Rep, Period> duration)
      : amount(std::chrono::duration<long double, std::nano>(duration).count()), has_unit(true) {}

  long double amount;  ///< nanoseconds, if it has a unit
  bool has_unit = false;
};

enum class Direction {
  backward,  ///< the latest right time not after the left's; of equal ones, the last row
  forward,   ///< the earliest not before it; of equal ones, the first row
  nearest,   ///< the closer of those two; backward on a tie
};

}  // namespace tenon
