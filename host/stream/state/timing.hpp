// What a stream's times mean: which records are partners, which are late, and which can be dropped.
#pragma once

#include "host/stream/state/plan.hpp"

namespace tenon::detail {

/// An exact integer, or a float's `ordered_word`.
using EventTime = kernels::Int128;
inline constexpr EventTime end_of_time = EventTime{1} << 126;
inline constexpr EventTime start_of_time = -end_of_time;

/// Both ends are in it. By default it is all of time.
struct TimeRange {
  EventTime first = start_of_time;
  EventTime last = end_of_time;
};

class Timing {
 public:
  explicit Timing(const StreamPlan& plan)
      : is_floating_(plan.unit.floating), window_(plan.window), grace_(plan.grace) {}

  /// A record that is earlier than this is late.
  EventTime horizon(EventTime now) const { return moved(now, -grace_.after, -grace_.real_after); }

  /// Whether no record that is in time can match this one, or change what it matches.
  bool is_closed(int side, EventTime time, EventTime horizon) const {
    if (!window_ || horizon == start_of_time) return time < horizon;
    return side == 0 ? latest_right(time) < horizon : time < earliest_right(horizon);
  }

  /// As in a band join, the window is measured from the left record, whichever came first.
  TimeRange partners_of(int side, EventTime time) const {
    if (!window_) return {};
    if (side == 0) return {earliest_right(time), latest_right(time)};
    const TimeRange mirrored{moved(time, -window_->after, -window_->real_after),
                             moved(time, window_->before, window_->real_before)};
    if (!is_floating_) return mirrored;
    // Rounding may move each end.
    return {least_float(mirrored.first, [&](EventTime left) { return latest_right(left) >= time; }),
            least_float(mirrored.last, [&](EventTime left) {
              return earliest_right(left) > time;
            }) - 1};
  }

 private:
  EventTime moved(EventTime time, EventTime by, double by_real) const {
    if (!is_floating_) return time + by;
    return kernels::ordered_word(kernels::ordered_value(static_cast<std::uint64_t>(time)) +
                                 by_real);
  }
  EventTime earliest_right(EventTime left) const {
    return moved(left, -window_->before, -window_->real_before);
  }
  EventTime latest_right(EventTime left) const {
    return moved(left, window_->after, window_->real_after);
  }

  /// The first from which on `holds` is true, by galloping from a guess.
  static EventTime least_float(EventTime guess, const auto& holds) {
    const EventTime lowest = kernels::ordered_word(-std::numeric_limits<double>::infinity());
    const EventTime highest = kernels::ordered_word(std::numeric_limits<double>::infinity());
    EventTime below = guess;
    EventTime above = guess;
    for (EventTime step = 1; below >= lowest && holds(below); step *= 2)
      below = std::max(below - step, lowest - 1);
    for (EventTime step = 1; above <= highest && !holds(above); step *= 2)
      above = std::min(above + step, highest + 1);
    while (above - below > 1) {
      const EventTime middle = below + (above - below) / 2;
      (holds(middle) ? above : below) = middle;
    }
    return above;
  }

  bool is_floating_;
  std::optional<kernels::TimeMatch> window_;
  kernels::TimeMatch grace_;
};

}  // namespace tenon::detail
