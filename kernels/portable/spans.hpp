// A span is two points: those of its first time and of its last.
#pragma once

#include "kernels/portable/timeline.hpp"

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

}  // namespace tenon::kernels
