// Joins whose partners a rule lists one by one: overlap, and the k closest.
//
// Memory for spans: two points and 24 bytes a row.
#include "host/backend/cpu/point_directory.hpp"
#include "host/backend/cpu/time_index.hpp"
#include "host/base/clones.hpp"
#include "kernels/portable/closest.hpp"
#include "kernels/portable/overlap.hpp"

namespace tenon::detail {
namespace {

using kernels::OverlapRule;

template <class Point>
Row nearest_place(const typename kernels::ClosestRule<Point>::Found& found,
                  const kernels::ClosestRule<Point>& /*rule*/) {
  return found.ahead.first;
}

/// Where the listing of a row's partners starts, whose entries it fetches too.
Row nearest_place(Range found, const OverlapRule& rule) {
  const Row place = std::max(found.first + found.count, 1U) - 1;
  prefetch(rule.end_ranks + place);
  return place;
}

template <class Rule>
class ListedRanges final : public PartnerRanges {
 public:
  using Found = typename Rule::Found;

  ListedRanges(const Rule& rule, const Row* order, Vector<Found> found, Matching matching)
      : rule_(rule),
        order_(order),
        found_(std::move(found)),
        starts_(found_.size() + 1),
        names_partners_(matching.names_partners()) {
    starts_[0] = 0;
    for (std::size_t row = 0; row < found_.size(); ++row) {
      const Row count = kernels::emitted(matching.emit, found_[row].count);
      starts_[row + 1] = starts_[row] + count;
      unmatched += found_[row].count == 0;
      each_row_once_ &= count == 1;
    }
  }

  std::uint64_t pairs() const override { return starts_.back(); }

  Vector<Range> lengths() const override {
    Vector<Range> all(found_.size());
    std::ranges::transform(found_, all.begin(),
                           [](const Found& one) { return Range{0, one.count}; });
    return all;
  }

  Pairs expand(std::uint64_t first, std::size_t count) const override {
    const Pairs pairs{Vector<Row>(count), Vector<Row>(count), each_row_once_,
                      Vector<Row>(Rule::has_ranks ? count : 0)};
    Row row = kernels::run_holding(first, found_.size(), [&](Row i) { return starts_[i]; });
    for (std::size_t done = 0; done < count; ++row) {
      if (row + prefetch_distance < found_.size())
        prefetch(order_ + nearest_place(found_[row + prefetch_distance], rule_));
      const auto begin = static_cast<Row>(first + done - starts_[row]);
      const auto end = static_cast<Row>(std::min(starts_[row + 1], first + count) - starts_[row]);
      const auto give = [&, shift = done - begin](Row i, Row partner, Row rank) {
        pairs.probe[shift + i] = row;
        pairs.build[shift + i] = partner;
        if constexpr (Rule::has_ranks) pairs.ranks[shift + i] = rank;
      };
      if (names_partners_ && found_[row].count > 0) {
        rule_.list(found_[row], begin, end, [&](Row i, Row place) { give(i, order_[place], i); });
      } else {
        for (Row i = begin; i < end; ++i) give(i, no_row, no_row);
      }
      done += end - begin;
    }
    return pairs;
  }

 private:
  Rule rule_;
  const Row* order_;
  Vector<Found> found_;
  Vector<std::uint64_t> starts_;
  bool names_partners_;
  bool each_row_once_ = true;
};

template <class Point>
class ClosestIndex final : public PartnerIndex {
 public:
  using Rule = kernels::ClosestRule<Point>;

  ClosestIndex(std::span<const Point> points, const Timeline& line, Matching matching,
               const Limits& limits, const Workers& workers)
      : PartnerIndex(line),
        points_(points, line, limits, workers),
        rule_{kernels::TimeRule<Point>(line), points_.sorted.points.data(), points_.size()},
        matching_(matching),
        rows_(points.size()),
        reach_(points_.size(), matching.last_pass) {}

  std::unique_ptr<PartnerRanges> probe_for(std::span<const std::uint64_t> words,
                                           Row closest) override {
    const std::span<const Point> probes = points_in<Point>(words);
    const Vector<typename Rule::Found> found(probes.size());
    in_search_groups(probes.size(), [&](std::size_t first, std::size_t count) {
      std::array<Range, searched_together> bounds{};
      points_.search(std::span(bounds).first(count),
                     [&](std::size_t i) { return probes[first + i]; });
      for (std::size_t i = 0; i < count; ++i) {
        const auto& own = found[first + i] =
            rule_.find(probes[first + i], bounds[i].first, closest);
        reach_.cover(own.behind);
        reach_.cover(own.ahead);
      }
    });
    return std::make_unique<ListedRanges<Rule>>(rule_, points_.sorted.rows.data(), found,
                                                matching_);
  }

  Vector<Row> last_pass() override { return reach_.last_pass(rows_, points_.sorted.rows); }

 private:
  PointDirectory<Point> points_;
  Rule rule_;
  Matching matching_;
  std::size_t rows_;
  Reach reach_;
};

TENON_CLONES void mark_bits(kernels::WaveletLevel level, const Row* values, Row begin, Row end) {
  for (Row word = begin; word < end; ++word) level.words[word].bits = level.bits_at(values, word);
}

void fill_tree(const kernels::WaveletTree& tree, std::span<const Row> first_values,
               const Workers& workers) {
  constexpr Row width = kernels::RankedBits::width;
  const std::array moved = {Vector<Row>(tree.size, workers.allocator()),
                            Vector<Row>(tree.size, workers.allocator())};
  const auto for_words = [&](const auto& body) {
    workers.for_ranges(tree.size + 1, [&](Row begin, Row end) {
      body(kernels::tiles_for(begin, width), kernels::tiles_for(end, width));
    });
  };
  const Row* values = first_values.data();
  for (int depth = 0; depth < tree.levels; ++depth) {
    const kernels::WaveletLevel level = tree.level(depth);
    for_words([&](Row begin, Row end) { mark_bits(level, values, begin, end); });
    for (Row ones = 0; kernels::RankedBits & word : std::span(level.words, tree.level_words()))
      word.ones_before = std::exchange(ones, ones + std::popcount(word.bits));
    if (depth + 1 == tree.levels) break;
    Row* const next = moved[depth % 2].data();
    for_words([=](Row begin, Row end) {
      for (Row first = begin * width; first < end * width; first += width)
        level.scatter(values, first, std::min(first + width, tree.size), next);
    });
    values = next;
  }
}

template <class Point>
class OverlapIndex final : public PartnerIndex {
 public:
  using Span = kernels::Span<Point>;

  OverlapIndex(std::span<const Span> spans, const Timeline& line, Matching matching,
               const Limits& limits, const Workers& workers)
      : PartnerIndex(line),
        firsts_(ends_of(spans, &Span::first, workers), line, limits, workers),
        lasts_(ends_of(spans, &Span::last, workers), line, limits, workers),
        end_ranks_(firsts_.size(), workers.allocator()),
        rule_{end_ranks_.data(), kernels::WaveletTree(firsts_.size())},
        tree_words_(rule_.tree.all_words(), workers.allocator()),
        latest_ends_(rule_.leaves(), workers.allocator()),
        nowhere_(line.nowhere<Point>()),
        matching_(matching),
        rows_(spans.size()),
        reach_(firsts_.size(), matching.last_pass) {
    if (!matching.names_partners() && matching.last_pass == LastPass::none) return;
    const Vector<Row> place_of_row(rows_, workers.allocator());
    for_places(workers, [&](Row place) { place_of_row[firsts_.sorted.rows[place]] = place; });
    for_places(workers, [&](Row rank) {
      Row& place = start_places()[rank];
      place = place_of_row[place];
    });
    if (!matching.names_partners()) return;
    for_places(workers, [&](Row rank) { end_ranks_[start_places()[rank]] = rank; });
    workers.for_ranges(latest_ends_.size(), [&](Row begin, Row end) {
      for (Row leaf = begin; leaf < end; ++leaf) latest_ends_[leaf] = rule_.latest_end_in(leaf);
    });
    rule_.latest_ends = latest_ends_.data();
    rule_.tree.words = tree_words_.data();
    fill_tree(rule_.tree, start_places(), workers);
  }

  std::unique_ptr<PartnerRanges> probe_for(std::span<const std::uint64_t> words,
                                           Row /*closest*/) override {
    const std::span<const Span> probes = points_in<Span>(words);
    const Vector<Range> found(probes.size());
    in_search_groups(probes.size(), [&](std::size_t first, std::size_t count) {
      const auto wanted = [&](std::size_t i) {
        return OverlapRule::search_for(probes[first + i], nowhere_);
      };
      std::array<Range, searched_together> started{};
      lasts_.search(found.subspan(first, count), [&](std::size_t i) { return wanted(i).first; });
      firsts_.search(std::span(started).first(count),
                     [&](std::size_t i) { return wanted(i).last; });
      for (std::size_t i = 0; i < count; ++i)
        reach_.cover(found[first + i] =
                         OverlapRule::find(found[first + i].first, started[i].first));
    });
    return std::make_unique<ListedRanges<OverlapRule>>(rule_, firsts_.sorted.rows.data(), found,
                                                       matching_);
  }

  Vector<Row> last_pass() override {
    return reach_.last_pass(rows_, firsts_.sorted.rows, start_places());
  }

 private:
  static Vector<Point> ends_of(std::span<const Span> spans, Point Span::* end,
                               const Workers& workers) {
    Vector<Point> points(spans.size(), workers.allocator());
    workers.for_ranges(spans.size(), [&](std::size_t begin, std::size_t stop) {
      for (std::size_t row = begin; row < stop; ++row) points[row] = spans[row].*end;
    });
    return points;
  }

  template <class Body>
  void for_places(const Workers& workers, Body body) const {
    workers.for_ranges(firsts_.size(), [&](Row begin, Row end) {
      for (Row place = begin; place < end; ++place) body(place);
    });
  }

  /// Of the spans in end order. They take the place of those spans' row numbers.
  std::span<Row> start_places() const { return lasts_.sorted.rows; }

  PointDirectory<Point> firsts_;
  PointDirectory<Point> lasts_;
  Vector<Row> end_ranks_;
  OverlapRule rule_;
  Vector<kernels::RankedBits> tree_words_;
  Vector<Row> latest_ends_;
  Point nowhere_;
  Matching matching_;
  std::size_t rows_;
  Reach reach_;
};

}  // namespace

std::unique_ptr<PartnerIndex> cpu_partner_index(const Points& points, const Timeline& line,
                                                Matching matching, const Limits& limits,
                                                const Workers& workers) {
  return kernels::with_point_type(line, [&]<class Point>(Point) -> std::unique_ptr<PartnerIndex> {
    if (line.match.pick == kernels::Pick::overlap) {
      return std::make_unique<OverlapIndex<Point>>(points_in<kernels::Span<Point>>(points), line,
                                                   matching, limits, workers);
    }
    return std::make_unique<ClosestIndex<Point>>(points_in<Point>(points), line, matching, limits,
                                                 workers);
  });
}

}  // namespace tenon::detail
