// The k closest. A probe time has sorted times behind it and sorted times ahead, and its partners
// in order of distance are the merge of those two lists.
#pragma once

#include "kernels/portable/timeline.hpp"

namespace tenon::kernels {

template <class Point>
struct ClosestRule {
  static constexpr bool has_ranks = true;

  struct Found {
    Point probe;
    Range behind;  ///< the last of these is the closest
    Range ahead;
    Row count;
  };

  /// At most `most`, for a probe point whose lower bound is `lower`.
  TENON_HOST_DEVICE Found find(Point probe, Row lower, Row most) const {
    if (probe == time.nowhere()) return {};
    const Row upper = end_of_run(points, lower, size, probe);
    const Pick pick = time.pick();
    const Row end = time.is_strict() ? lower : upper;
    const Row first = time.is_strict() || pick == Pick::nearest ? upper : lower;
    const auto usable = [&](Row within, auto place_of) {
      return partition_point(0U, lesser(within, most),
                             [&](Row i) { return time.reaches(probe, points[place_of(i)]); });
    };
    const Row behind = pick == Pick::forward ? 0 : usable(end, [=](Row i) { return end - 1 - i; });
    const Row ahead =
        pick == Pick::backward ? 0 : usable(size - first, [=](Row i) { return first + i; });
    const Row count = lesser(behind + ahead, most);
    const Row kept = split({probe, {end - behind, behind}, {first, ahead}, count}, count);
    return {probe, {end - kept, kept}, {first, count - kept}, count};
  }

  /// Calls `give(i, place)` for the partners `begin .. end`.
  template <class Give>
  TENON_HOST_DEVICE void list(const Found& found, Row begin, Row end, Give give) const {
    for (Row i = begin, behind = split(found, begin); i < end; ++i) {
      const bool goes_back = behind < found.behind.count && leads(found, behind, i - behind);
      give(i, goes_back ? place_behind(found, behind) : found.ahead.first + i - behind);
      behind += goes_back;
    }
  }

  TimeRule<Point> time;
  const Point* points;
  Row size;

 private:
  TENON_HOST_DEVICE static Row place_behind(const Found& found, Row i) {
    return found.behind.first + found.behind.count - 1 - i;
  }

  /// Whether that one of those behind comes before that one of those ahead.
  TENON_HOST_DEVICE bool leads(const Found& found, Row behind, Row ahead) const {
    return ahead >= found.ahead.count ||
           !time.closer(points[found.ahead.first + ahead], points[place_behind(found, behind)],
                        found.probe);
  }

  /// How many of the first `count` partners lie behind.
  TENON_HOST_DEVICE Row split(const Found& found, Row count) const {
    return partition_point(count - lesser(count, found.ahead.count),
                           lesser(count, found.behind.count),
                           [&](Row i) { return leads(found, i, count - 1 - i); });
  }
};

}  // namespace tenon::kernels
