// From the options of an as-of, band or overlap join to a `TimeMatch`, for tables and device spans
// alike.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>

#include "kernels/portable/message_parts.hpp"
#include "kernels/portable/timeline.hpp"
#include "tenon/time.hpp"

namespace tenon::kernels {

/// What a pair of time columns counts in.
struct TimeUnit {
  bool floating = false;
  /// Of the finer column; 0 for plain numbers.
  std::int64_t nanoseconds = 0;
};

class TimeOptions {
 public:
  static TimeOptions asof(Direction direction, const std::optional<Distance>& tolerance,
                          bool strict, How how) {
    if (how != How::left && how != How::inner)
      refuse(option("how") + " is left or inner for an as-of join");
    if (tolerance && tolerance->amount < 0) refuse(option("tolerance") + " must not be negative");
    const Pick pick = direction == Direction::backward  ? Pick::backward
                      : direction == Direction::forward ? Pick::forward
                                                        : Pick::nearest;
    return {pick, strict, tolerance, tolerance};
  }

  static TimeOptions band(const std::optional<Distance>& before,
                          const std::optional<Distance>& after) {
    if (!before || !after) refuse("a band needs " + option("window"));
    if (before->amount + after->amount < 0)
      refuse("the sum of " + option("before") + " and " + option("after") +
             " must not be negative");
    return {Pick::all, false, before, after};
  }

  static TimeOptions overlap(SpanKind left, SpanKind right) {
    return {Pick::overlap, false, {}, {}, 0, {left, right}};
  }

  bool is_asof() const { return pick != Pick::all && pick != Pick::overlap; }
  /// Whether the sides may change places. A float's window is rounded from the left time.
  bool reversible(TimeUnit unit) const {
    return pick == Pick::overlap || (pick == Pick::all && !unit.floating);
  }

  static void require_suitable(const Distance& distance, TimeUnit unit) {
    if (!std::isfinite(static_cast<double>(distance.amount)))
      refuse("a distance must be a finite number");
    if (distance.amount != 0 && distance.has_unit != (unit.nanoseconds != 0)) {
      refuse(distance.has_unit ? "the times are plain numbers, so a distance takes no unit"
                               : "a distance between these times needs a unit, as in 90s or 1h30m");
    }
  }

  TimeMatch match(TimeUnit unit, bool build_left) const {
    TimeMatch match{
        .pick = pick, .strict = strict, .bounded = before.has_value(), .floating = unit.floating};
    match.closest = closest;
    match.build_spans = spans[build_left ? 0 : 1];
    match.probe_spans = spans[build_left ? 1 : 0];
    if (!before) return match;
    const auto measure = [&](const Distance& distance, Int128& ticks, double& real) {
      real = static_cast<double>(distance.amount);
      require_suitable(distance, unit);
      // No two times are further apart, in any unit.
      constexpr long double furthest = 0x1p94L;
      const long double exact = distance.amount / std::max<std::int64_t>(unit.nanoseconds, 1);
      ticks = static_cast<Int128>(std::floor(std::clamp(exact, -furthest, furthest)));
    };
    measure(build_left ? *after : *before, match.before, match.real_before);
    measure(build_left ? *before : *after, match.after, match.real_after);
    return match;
  }

  Pick pick;
  bool strict;
  std::optional<Distance> before;
  std::optional<Distance> after;
  Row closest = 0;                     ///< see `TimeMatch`
  std::array<SpanKind, 2> spans = {};  ///< the left's and the right's

 private:
  [[noreturn]] static void refuse(const Message& why) { throw Error(ErrorKind::wrong_call, why); }
};

}  // namespace tenon::kernels
