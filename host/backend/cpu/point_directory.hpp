// Sorted points, and a directory of where each value of their top bits starts. With evenly spread
// times that leaves a few points to search; with others, a binary search of one key's rows.
//
// Memory: a point and 6 bytes a row.
#pragma once

#include <array>

#include "host/backend/cpu/sort.hpp"

namespace tenon::detail {

/// Searches that take each step together, so that their cache misses overlap.
inline constexpr std::size_t searched_together = 64;

template <class Point>
class PointDirectory {
 public:
  PointDirectory(std::span<const Point> points, const Timeline& line, const Limits& limits,
                 const Workers& workers)
      : sorted(sort_points(points, line.bits(), limits, workers)),
        shift_(std::max(0, line.bits() - static_cast<int>(std::bit_width(points.size() / 4 + 1)))),
        directory_(slot_of(line.nowhere<Point>()) + 2, workers.allocator()) {
    workers.for_ranges(directory_.size(), [&](std::size_t begin, std::size_t end) {
      Row place = kernels::partition_point(
          0U, size(), [&](Row i) { return slot_of(sorted.points[i]) < begin; });
      // Counting has no branch to mispredict, as searching for each slot's start would.
      std::fill(directory_.data() + begin, directory_.data() + end, 0);
      for (Row i = place; i < size() && slot_of(sorted.points[i]) < end; ++i)
        ++directory_[slot_of(sorted.points[i])];
      for (std::size_t slot = begin; slot < end; ++slot)
        place += std::exchange(directory_[slot], place);
    });
  }

  Row size() const { return sorted.points.size(); }

  /// Sets each `found[i].first` to the lower bound of `point(i)`. They are `searched_together`, or
  /// fewer.
  template <class PointAt>
  void search(std::span<kernels::Range> found, PointAt point) const {
    const Point* points = sorted.points.data();
    std::array<Point, searched_together> wanted;
    for (std::size_t i = 0; i < found.size(); ++i) {
      wanted[i] = point(i);
      prefetch(&directory_[slot_of(wanted[i])]);
    }
    Row longest = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Row* bounds = &directory_[slot_of(wanted[i])];
      found[i] = {bounds[0], bounds[1] - bounds[0]};
      longest = std::max(longest, found[i].count);
      prefetch(points + found[i].first + found[i].count / 2);
    }
    for (; longest > 0; longest /= 2) {
      for (std::size_t i = 0; i < found.size(); ++i) {
        auto& [first, count] = found[i];
        const Row half = count / 2;
        const Row open = -Row{count > 0};  // masks, as neither outcome can be predicted
        const Row beyond = open & -Row{points[(first + half) & open] < wanted[i]};
        first += (count - half) & beyond;
        count = half;
        prefetch(points + first + count / 2);
      }
    }
  }

  SortedPoints<Point> sorted;

 private:
  std::size_t slot_of(Point point) const { return static_cast<std::size_t>(point >> shift_); }

  int shift_;
  Vector<Row> directory_;
};

/// Calls `search(first, count)` for each group of probes.
template <class Search>
void in_search_groups(std::size_t probes, Search search) {
  for (std::size_t first = 0; first < probes; first += searched_together)
    search(first, std::min(searched_together, probes - first));
}

/// For a last pass: at each sorted place, the furthest end of a matched range that starts there.
class Reach {
 public:
  Reach(std::size_t places, LastPass pass)
      : ends_(pass == LastPass::none ? 0 : places), pass_(pass) {}

  /// Thread-safe.
  void cover(kernels::Range range) {
    if (ends_.empty() || range.count == 0) return;
    std::atomic<Row>& reach = ends_[range.first];
    const Row end = range.first + range.count;
    Row seen = reach.load(std::memory_order_relaxed);
    while (seen < end && !reach.compare_exchange_weak(seen, end, std::memory_order_relaxed)) {
    }
  }

  /// Of so many build rows. See `kernels::marked_rows`.
  Vector<Row> last_pass(std::size_t rows, std::span<const Row> order,
                        std::span<const Row> places = {}) const {
    std::vector<bool> matched(rows);
    Row furthest = 0;
    for (Row i = 0; i < ends_.size(); ++i) {
      furthest = std::max(furthest, ends_[i].load(std::memory_order_relaxed));
      if (const Row place = places.empty() ? i : places[i]; place < furthest)
        matched[order[place]] = true;
    }
    return last_pass_rows(matched, pass_);
  }

 private:
  std::vector<std::atomic<Row>> ends_;
  LastPass pass_;
};

}  // namespace tenon::detail
