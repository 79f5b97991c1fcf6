// A stable radix sort from the top bits down. One parallel pass cuts the points into partitions
// that fit the cache. Each is then cut again over the span of its own values, so bits that they
// share cost nothing, and a stretch that is already in order is left alone.
#pragma once

#include <algorithm>
#include <atomic>
#include <numeric>

#include "host/backend/cpu/ranges.hpp"
#include "host/keys/partitioner.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::detail {

/// `rows` has `rows_copied_at_once` more entries than `points`.
template <class Point>
struct SortedPoints {
  Vector<Point> points;
  Vector<Row> rows;
  Allocator allocator = {};
  std::vector<Row> cuts = {};  ///< the start of each partition that needs sorting, and then the end

  /// Sorts within one partition.
  void finish(std::size_t partition) const;
};

template <class Point>
struct Stretch {
  Point* points;
  Row* rows;
  std::size_t size;

  Stretch part(std::size_t first, std::size_t count) const {
    return {points + first, rows + first, count};
  }

  /// Fast where no point is far from its place.
  void insertion_sort() const {
    for (std::size_t i = 1; i < size; ++i) {
      const Point point = points[i];
      const Row row = rows[i];
      std::size_t place = i;
      for (; place > 0 && point < points[place - 1]; --place) {
        points[place] = points[place - 1];
        rows[place] = rows[place - 1];
      }
      points[place] = point;
      rows[place] = row;
    }
  }

  /// Leaves every point within a few places of its own.
  void roughly_sort(Stretch scratch) const {
    constexpr std::size_t few = 16;
    if (size <= few || std::is_sorted(points, points + size)) return;
    Point least = points[0];
    Point most = least;
    for (const Point point : std::span(points, size)) {
      least = std::min(least, point);
      most = std::max(most, point);
    }
    const int digit_bits = std::min(static_cast<int>(std::bit_width(size)), 14);
    const int shift = std::max(0, kernels::bits_of(most - least) - digit_bits);
    const auto digit = [=](Point point) {
      return static_cast<std::size_t>((point - least) >> shift);
    };

    std::vector<Row> ends(digit(most) + 1);
    for (std::size_t i = 0; i < size; ++i) ++ends[digit(points[i])];
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Row{0});
    std::copy_n(points, size, scratch.points);
    std::copy_n(rows, size, scratch.rows);
    for (std::size_t i = 0; i < size; ++i) {
      const Row place = ends[digit(scratch.points[i])]++;
      points[place] = scratch.points[i];
      rows[place] = scratch.rows[i];
    }
    for (Row first = 0; const Row end : ends) {
      if (end - first > few) part(first, end - first).roughly_sort(scratch);
      first = end;
    }
  }
};

template <class Point>
bool in_order(std::span<const Point> points, const Workers& workers) {
  std::atomic<bool> sorted = true;
  workers.for_ranges(points.size(), [&](std::size_t begin, std::size_t end) {
    if (!std::is_sorted(points.begin() + (begin ? begin - 1 : 0), points.begin() + end))
      sorted = false;
  });
  return sorted;
}

template <class Point>
void SortedPoints<Point>::finish(std::size_t partition) const {
  const Stretch<Point> part = Stretch<Point>{points.data(), rows.data(), points.size()}.part(
      cuts[partition], cuts[partition + 1] - cuts[partition]);
  if (std::is_sorted(part.points, part.points + part.size)) return;
  const Vector<Point> spare_points(part.size, allocator);
  const Vector<Row> spare_rows(part.size, allocator);
  part.roughly_sort({spare_points.data(), spare_rows.data(), part.size});
  part.insertion_sort();
}

/// The parallel pass alone. Points have `bits` bits. One that is all ones may be left out.
template <class Point>
SortedPoints<Point> partition_points(std::span<const Point> points, int bits, const Limits& limits,
                                     const Workers& workers) {
  const Allocator allocator = workers.allocator();
  SortedPoints<Point> sorted{Vector<Point>(points.size(), allocator),
                             Vector<Row>(points.size() + rows_copied_at_once, allocator),
                             allocator};
  const Stretch<Point> all{sorted.points.data(), sorted.rows.data(), points.size()};
  if (in_order(points, workers)) {
    workers.for_ranges(points.size(), [&](std::size_t begin, std::size_t end) {
      std::copy(points.begin() + begin, points.begin() + end, all.points + begin);
      std::iota(all.rows + begin, all.rows + end, static_cast<Row>(begin));
    });
    sorted.cuts.push_back(static_cast<Row>(points.size()));
    return sorted;
  }

  const int top_bits = std::clamp(partition_bits_for(points.size(), limits), 1, bits);
  Partitioner partitioner(
      points, std::size_t{1} << top_bits,
      [shift = bits - top_bits](Point point) { return static_cast<std::size_t>(point >> shift); },
      workers);
  sorted.cuts = partitioner.starts();
  partitioner.scatter([all](std::size_t, Row place, Point point, Row row) {
    all.points[place] = point;
    all.rows[place] = row;
    prefetch(all.points + place + 8);
    prefetch(all.rows + place + 16);
  });
  sorted.points = sorted.points.slice(0, sorted.cuts.back());
  return sorted;
}

template <class Point>
SortedPoints<Point> sort_points(std::span<const Point> points, int bits, const Limits& limits,
                                const Workers& workers) {
  SortedPoints<Point> sorted = partition_points(points, bits, limits, workers);
  workers.for_each(sorted.cuts.size() - 1,
                   [&](std::size_t partition) { sorted.finish(partition); });
  return sorted;
}

}  // namespace tenon::detail
