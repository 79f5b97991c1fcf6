// As-of and band joins: a probe point's lower bound, and from it one range of the sorted points.
#include "host/backend/cpu/time_index.hpp"

#include "host/backend/cpu/point_directory.hpp"

namespace tenon::detail {
namespace {

template <class Point>
class TimeIndex final : public BandIndex {
 public:
  TimeIndex(std::span<const Point> points, const Timeline& line, Matching matching,
            const Limits& limits, const Workers& workers)
      : rule_(line),
        window_end_(window_end_of(line)),
        matching_(matching),
        points_(points, line, limits, workers),
        rows_(points.size()),
        reach_(points_.size(), matching.last_pass) {}

  std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> words) override {
    const Vector<Row>& rows = points_.sorted.rows;
    const auto name_single_rows = [&](std::span<Range> found) {
      for (const Range range : found) prefetch(&rows[range.first]);
      for (Range& range : found) {
        reach_.cover(range);
        const Row single = -Row{range.count == 1};  // see `rows_of`
        range.first = (rows[range.first] & single) | (range.first & ~single);
      }
    };
    return cpu_ranges(search(words, name_single_rows), matching_.emit, rows);
  }

  Vector<Range> ranges(std::span<const std::uint64_t> words) override {
    return search(words, [](std::span<Range>) {});
  }
  Vector<Row> order() override { return points_.sorted.rows.slice(0, points_.size()); }
  Vector<Row> last_pass() override { return reach_.last_pass(rows_, points_.sorted.rows); }

 private:
  /// A rule whose `search_for` gives the last point of a band's window.
  static kernels::TimeRule<Point> window_end_of(Timeline line) {
    line.match.before = -line.match.after;
    line.match.real_before = -line.match.real_after;
    return kernels::TimeRule<Point>(line);
  }

  /// The end of a long range is far from its start, so it gets a search of its own.
  void search_ends(const Point* probes, std::span<Range> found) const {
    std::array<Range, searched_together> ends{};
    points_.search(std::span(ends).first(found.size()), [&](std::size_t i) {
      return window_end_.search_for(probes[i]) + (probes[i] != rule_.nowhere());
    });
    for (std::size_t i = 0; i < found.size(); ++i)
      found[i].count = std::max(ends[i].first, found[i].first) - found[i].first;
  }

  template <class Then>
  Vector<Range> search(std::span<const std::uint64_t> words, Then then) const {
    const std::span<const Point> all = points_in<Point>(words);
    const Vector<Range> partners(all.size());
    constexpr std::uint64_t long_range = 8;
    std::uint64_t pairs = 0;
    in_search_groups(all.size(), [&](std::size_t first, std::size_t count) {
      const Point* const probes = &all[first];
      const std::span<Range> found = partners.subspan(first, count);
      points_.search(found, [&](std::size_t i) { return rule_.search_for(probes[i]); });
      if (pairs > first * long_range) {
        search_ends(probes, found);
      } else {
        for (std::size_t i = 0; i < count; ++i)
          found[i] =
              rule_.range(points_.sorted.points.data(), points_.size(), probes[i], found[i].first);
      }
      for (const Range range : found) pairs += range.count;
      then(found);
    });
    return partners;
  }

  kernels::TimeRule<Point> rule_;
  kernels::TimeRule<Point> window_end_;
  Matching matching_;
  PointDirectory<Point> points_;
  std::size_t rows_;
  Reach reach_;
};

}  // namespace

std::unique_ptr<BandIndex> cpu_time_index(const Points& points, const Timeline& line,
                                          Matching matching, const Limits& limits,
                                          const Workers& workers) {
  return kernels::with_point_type(line, [&]<class Point>(Point) -> std::unique_ptr<BandIndex> {
    return std::make_unique<TimeIndex<Point>>(points_in<Point>(points), line, matching, limits,
                                              workers);
  });
}

Order cpu_order(const Points& points, const Timeline& line, const Limits& limits,
                const Workers& workers) {
  return kernels::with_point_type(line, [&]<class Point>(Point) {
    const auto sorted = partition_points(points_in<Point>(points), line.bits(), limits, workers);
    return Order(sorted.rows, sorted.cuts, [sorted](std::size_t i) { sorted.finish(i); });
  });
}

}  // namespace tenon::detail
