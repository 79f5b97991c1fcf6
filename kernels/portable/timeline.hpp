// Joins on time. A row is one number, a point: its key's code above its time's code. Sorted points
// are the key groups, each in time order, and a probe row's partners are found by one lower bound.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "kernels/portable/ranges.hpp"
#include "kernels/portable/search.hpp"

namespace tenon::kernels {

__extension__ using Int128 = __int128;
__extension__ using Wide = unsigned __int128;

enum class Pick : std::uint8_t { all, backward, forward, nearest, overlap };

/// How a side's one or two times make a span. A null start or end is unbounded. But a `hull` is for
/// SQL's inequalities: it runs from the lesser time to the greater, and unless it is open, a null
/// leaves it empty.
enum class SpanKind : std::uint8_t { point, half_open, closed, hull, open_hull };

/// Which build times match a probe time: those from `before` below it to `after` above it, all of
/// them or one. An as-of join with no tolerance is not `bounded`.
struct TimeMatch {
  Pick pick = Pick::all;
  bool strict = false;
  bool bounded = true;
  bool floating = false;
  Int128 before = 0;
  Int128 after = 0;
  double real_before = 0;
  double real_after = 0;
  /// Of an as-of join that ranks its partners: how many a row gets.
  Row closest = 0;
  SpanKind build_spans = SpanKind::point;
  SpanKind probe_spans = SpanKind::point;

  /// Otherwise a row's partners are one range of the sorted points.
  bool lists_partners() const { return pick == Pick::overlap || closest > 0; }
};

/// Doubles as words in the same order. The words at both ends are NaNs, and so are never used.
TENON_HOST_DEVICE inline std::uint64_t ordered_word(double value) {
  value += 0.0;  // -0.0 becomes 0.0
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits >> 63 ? ~bits : bits | std::uint64_t{1} << 63;
}

TENON_HOST_DEVICE inline double ordered_value(std::uint64_t word) {
  const std::uint64_t bits = word >> 63 ? word ^ std::uint64_t{1} << 63 : ~word;
  double value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/// A row's time: an integer, or a float's `ordered_word`. A NaN's is above every number's.
struct Time {
  Int128 ticks = 0;
  bool is_null = false;
  bool is_nan = false;

  TENON_HOST_DEVICE bool is_known() const { return !is_null && !is_nan; }
  /// The offset is finite.
  TENON_HOST_DEVICE Time plus(Time offset, bool floating) const {
    if (!floating) return {ticks + offset.ticks, is_null};
    return {ordered_word(ordered_value(ticks) + ordered_value(offset.ticks)), is_null, is_nan};
  }
};

constexpr int bits_of(Wide value) {
  const auto high = static_cast<std::uint64_t>(value >> 64);
  return static_cast<int>(high ? 64 + std::bit_width(high)
                               : std::bit_width(static_cast<std::uint64_t>(value)));
}

/// The least and the greatest of some times. There may be none.
struct TimeExtremes {
  Int128 least = Int128{1} << 120;
  Int128 most = -least;

  bool empty() const { return most < least; }
  void add(TimeExtremes other) {
    least = lesser(least, other.least);
    most = -lesser(-most, -other.most);
  }
};

/// How keys and times become points. The build side alone sets it.
struct Timeline {
  TimeMatch match;
  std::uint64_t keys = 1;  ///< the domain of their codes, at most 2^32
  Int128 lowest = 0;
  Int128 highest = ~std::uint64_t{0} - 1;
  int time_bits = 64;

  /// The build side's times lie in [least, most]; for floats those are unused. A probe time further
  /// out than any window reaches is drawn in to just out of reach, which changes no match.
  Timeline(TimeMatch time_match, std::uint64_t key_domain, Int128 least, Int128 most)
      : match(time_match), keys(key_domain ? key_domain : 1) {
    if (match.floating) return;
    // No distance is negative by more than the other is positive, give or take a rounded tick.
    const Int128 reach = (match.before < match.after ? match.after : match.before) + 2;
    lowest = least - reach;
    highest = most + reach;
    time_bits = bits_of(highest - lowest + 1);
  }

  Timeline(TimeMatch time_match, std::uint64_t key_domain, TimeExtremes times)
      : Timeline(time_match, key_domain, times.empty() ? 0 : times.least,
                 times.empty() ? 0 : times.most) {}

  int bits() const { return time_bits + bits_of(keys - 1); }
  bool wide() const { return bits() > 64; }

  /// `time` is an integer, or a float's `ordered_word`.
  template <class Point>
  TENON_HOST_DEVICE Point point(std::uint64_t key, Int128 time) const {
    const Int128 drawn_in = time < lowest ? lowest : lesser(time, highest);
    return Point{key} << (time_bits - 1) << 1 | static_cast<Point>(drawn_in - lowest);
  }

  /// The greatest point, which no time has: that of a row that matches nothing.
  template <class Point>
  TENON_HOST_DEVICE Point nowhere() const {
    return (Point{keys} << (time_bits - 1) << 1) - 1;
  }
};

/// Calls `use` with a value of the narrowest type of point.
template <class Use>
auto with_point_type(const Timeline& line, Use use) {
  return line.wide() ? use(Wide{}) : use(std::uint64_t{});
}

/// From a probe point to its range of sorted build points.
template <class Point>
class TimeRule {
 public:
  using Code = Point;

  explicit TimeRule(const Timeline& line)
      : bits(line.bits()),
        time_bits(line.time_bits),
        match_(line.match),
        mask_((Point{1} << (time_bits - 1) << 1) - 1),
        nowhere_(line.nowhere<Point>()) {}

  /// The point whose lower bound `range` needs. It keeps the order of probe points.
  TENON_HOST_DEVICE Point search_for(Point probe) const {
    return match_.pick == Pick::all ? moved(probe, -match_.before, -match_.real_before) : probe;
  }

  TENON_HOST_DEVICE Range range(const Point* points, Row size, Point probe, Row lower) const {
    if (probe == nowhere_) return {0, 0};
    const bool all = match_.pick == Pick::all;
    const Row upper = end_of_run(points, lower, size,
                                 all ? moved(probe, match_.after, match_.real_after) : probe);
    if (all) return {lower, upper - lower};

    const Row earlier = (match_.strict ? lower : upper) - 1;
    const Row later = match_.strict ? upper : lower;
    const auto usable = [&](Row place) { return place < size && reaches(probe, points[place]); };
    const bool back = match_.pick != Pick::forward && usable(earlier);
    const bool forth = match_.pick != Pick::backward && usable(later);
    if (back && !(forth && closer(points[later], points[earlier], probe))) return {earlier, 1};
    return {later, forth ? 1U : 0U};
  }

  /// Whether a build point has the probe's key, and is within the tolerance.
  TENON_HOST_DEVICE bool reaches(Point probe, Point point) const {
    return (point ^ probe) <= mask_ && point != nowhere_ && within_tolerance(point, probe);
  }

  TENON_HOST_DEVICE bool closer(Point a, Point b, Point to) const {
    return match_.floating ? real_gap(a, to) < real_gap(b, to) : gap(a, to) < gap(b, to);
  }

  TENON_HOST_DEVICE Point nowhere() const { return nowhere_; }
  TENON_HOST_DEVICE Pick pick() const { return match_.pick; }
  TENON_HOST_DEVICE bool is_strict() const { return match_.strict; }

  int bits;
  int time_bits;

 private:
  TENON_HOST_DEVICE static double real(Point point) {
    return ordered_value(static_cast<std::uint64_t>(point));
  }
  TENON_HOST_DEVICE static Point gap(Point a, Point b) { return a < b ? b - a : a - b; }
  TENON_HOST_DEVICE static double real_gap(Point a, Point b) {
    return a == b ? 0 : a < b ? real(b) - real(a) : real(a) - real(b);
  }

  /// Saturates within the key's own times, at ends where no build row is.
  TENON_HOST_DEVICE Point moved(Point point, Int128 by, double by_real) const {
    if (point == nowhere_) return point;
    const Point time = point & mask_;
    const Point key = point - time;
    if (match_.floating) return key | ordered_word(real(time) + by_real);
    if (by < 0) return point - lesser(time, static_cast<Point>(-by));
    return point + lesser(mask_ - 1 - time, static_cast<Point>(by));
  }

  TENON_HOST_DEVICE bool within_tolerance(Point a, Point b) const {
    if (!match_.bounded) return true;
    return match_.floating ? real_gap(a, b) <= match_.real_after
                           : gap(a, b) <= static_cast<Point>(match_.after);
  }

  TimeMatch match_;
  Point mask_;
  Point nowhere_;
};

}  // namespace tenon::kernels
