// Overlap joins. A span is two points, those of its first time and of its last, and the build side
// is sorted by each. A probe span meets those that start by its last time, less those that end
// before its first. So two searches count them, however long or nested the spans are:
//
//   start order   0 ├───────────────┤          Four start by the probe's last time, and two have
//                 1   ├─┤                      ended, so it has two partners. They are the places
//                 2     ├──┤                   below 4 whose rank by end is 2 or more.
//                 3            ├──┤
//                 4                  ├─┤
//   probe                     ├──┤
#pragma once

#include "kernels/portable/wavelet_tree.hpp"

namespace tenon::kernels {

template <class Point>
struct Span {
  Point first;
  Point last;
};

TENON_HOST_DEVICE inline bool ends_before_start(SpanKind kind, Time start, Time end) {
  return kind < SpanKind::hull && start.is_known() && end.is_known() && end.ticks < start.ticks;
}

/// Both its points are `nowhere` if it holds no time. For a point, `end` is `start`.
template <class Point>
TENON_HOST_DEVICE Span<Point> span_of(const Timeline& line, std::uint64_t key, SpanKind kind,
                                      Time start, Time end) {
  constexpr Int128 unbounded = Int128{1} << 120;
  Int128 first = start.is_null ? -unbounded : start.ticks;
  Int128 last = end.is_null ? unbounded : end.ticks - (kind == SpanKind::half_open);
  bool is_empty = start.is_nan || end.is_nan || last < first;
  if (kind == SpanKind::point) is_empty |= start.is_null;
  if (kind >= SpanKind::hull) {
    const Int128 both = first ^ last;
    first = lesser(first, last);
    last = both ^ first;
    is_empty = kind == SpanKind::hull && (start.is_null || end.is_null);
  }
  if (is_empty) return {line.nowhere<Point>(), line.nowhere<Point>()};
  return {line.point<Point>(key, first), line.point<Point>(key, last)};
}

struct OverlapRule {
  /// `first` is the number of build spans that have ended.
  using Found = Range;
  static constexpr bool has_ranks = false;

  /// The points whose lower bounds `find` needs: among the last points, and among the first. They
  /// are equal for a span that is `nowhere`, which so finds nothing.
  template <class Point>
  TENON_HOST_DEVICE static Span<Point> search_for(Span<Point> probe, Point nowhere) {
    return {probe.first, probe.last + (probe.last != nowhere)};
  }
  TENON_HOST_DEVICE static Found find(Row ended, Row started) { return {ended, started - ended}; }

  /// Calls `give(i, place)` for the partners `begin .. end`, which come in start order. Most lie a
  /// few places below the next, and the tree finds any other.
  template <class Give>
  TENON_HOST_DEVICE void list(Found found, Row begin, Row end, Give give) const {
    constexpr Row most_steps = 1 << WaveletTree::leaf_bits;
    Row place = found.first + found.count;
    Row at = found.count;
    for (Row i = end; i-- > begin;) {
      for (Row steps = at - i < most_steps ? most_steps : 0; steps > 0 && at > i; --steps)
        at -= end_ranks[--place] >= found.first;
      if (at > i) place = select(found.first, at = i);
      give(i, place);
    }
  }

  TENON_HOST_DEVICE Row select(Row ended, Row i) const {
    WaveletTree::Leaf leaf = tree.select(ended, i);
    while (end_ranks[leaf.first] < ended || leaf.skipped-- > 0) ++leaf.first;
    return leaf.first;
  }

  const Row* end_ranks;  ///< of the spans in start order
  WaveletTree tree;      ///< over the places in start order, listed in end order
};

}  // namespace tenon::kernels
