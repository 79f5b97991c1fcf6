#include "kernels/range/partner_index.hpp"

#include "kernels/column/gather.hpp"
#include "kernels/join/marks.hpp"
#include "kernels/join/matched.hpp"
#include "kernels/portable/closest.hpp"
#include "kernels/portable/overlap.hpp"
#include "kernels/runtime/for_each.cuh"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {
namespace {

constexpr const char* indexing = "indexing times";
constexpr const char* finding = "finding partners";

template <class Item>
std::span<const Item> items_in(std::span<const std::uint64_t> words) {
  return {reinterpret_cast<const Item*>(words.data()), words.size_bytes() / sizeof(Item)};
}

template <class Point>
__device__ Row lower_bound(const Point* points, Row size, Point wanted) {
  return partition_point(0U, size, [=](Row i) { return points[i] < wanted; });
}

template <class Found>
struct RangeToScan {
  const Found* found;
  Emit emit;
  __device__ Range operator()(Row row) const {
    return record_match({0, found[row].count}, emit, nullptr);
  }
};

template <class Rule>
struct WritePair {
  Rule rule;
  const Row* order;
  const typename Rule::Found* found;
  const Run* runs;
  Row run_count;
  std::uint64_t first;
  Row* probe_rows;
  Row* build_rows;
  Row* ranks;

  __device__ void operator()(Row pair) const {
    const std::uint64_t position = first + pair;
    const Run run = runs[run_holding(position, run_count, [&](Row i) { return runs[i].start; })];
    const Row rank = run.first_partner == no_row ? no_row : static_cast<Row>(position - run.start);
    probe_rows[pair] = run.probe_row;
    if (ranks) ranks[pair] = rank;
    if (!build_rows) return;
    Row partner = no_row;
    if (rank != no_row) {
      rule.list(found[run.probe_row], rank, rank + 1,
                [&](Row /*rank*/, Row place) { partner = order[place]; });
    }
    build_rows[pair] = partner;
  }
};

template <class Rule>
class Lists final : public PartnerLists {
 public:
  using Found = typename Rule::Found;

  Lists(const Rule& rule, const Row* order, DeviceArray<Found> found, Emit emit, Queue queue)
      : rule_(rule), order_(order), found_(std::move(found)) {
    const RangeToScan<Found> range{found_.data(), emit};
    ranges = tabulate<Range>(finding, found_.size(), range, queue);
    runs_ = scan_ranges(ranges.span(), nullptr, queue);
    totals = read_back(runs_.totals.data(), queue);
  }

  void write(std::uint64_t first, Row count, Row* probe_rows, Row* build_rows, Row* ranks,
             Queue queue) const override {
    for_each("listing partners", count,
             WritePair<Rule>{rule_, order_, found_.data(), runs_.runs.data(), totals.runs, first,
                             probe_rows, build_rows, ranks},
             queue);
  }

 private:
  Rule rule_;
  const Row* order_;
  DeviceArray<Found> found_;
  Runs runs_;
};

/// Every `stride`-th point.
template <class Point>
struct PointAt {
  const Point* points;
  Row stride;
  __device__ Point operator()(std::uint64_t row) const { return points[row * stride]; }
};

template <class Point>
Sorted<Point> sorted_points(const Timeline& line, PointAt<Point> point, std::size_t rows,
                            Queue queue) {
  return sort_for(TimeRule<Point>(line), tabulate<Point>(indexing, rows, point, queue), queue);
}

DeviceArray<Row> no_reach(std::size_t rows, Matching matching, Queue queue) {
  DeviceArray<Row> reach(matching.last_pass == LastPass::none ? 0 : rows, queue);
  reach.fill_bytes(0);
  return reach;
}

template <class Point>
struct FindClosest {
  ClosestRule<Point> rule;
  const Point* probes;
  Row most;
  Row* reach;

  __device__ auto operator()(Row row) const {
    const Point probe = probes[row];
    const auto found = rule.find(probe, lower_bound(rule.points, rule.size, probe), most);
    record_match(found.behind, Emit::nothing, reach);
    record_match(found.ahead, Emit::nothing, reach);
    return found;
  }
};

template <class Point>
class ClosestIndex final : public PartnerIndex {
 public:
  using Rule = ClosestRule<Point>;

  ClosestIndex(std::span<const Point> points, const Timeline& line, Matching matching, Queue queue)
      : sorted_(sorted_points<Point>(line, {points.data(), 1}, points.size(), queue)),
        rule_{TimeRule<Point>(line), sorted_.codes.data(), static_cast<Row>(points.size())},
        reach_(no_reach(points.size(), matching, queue)),
        matching_(matching) {}

  std::unique_ptr<PartnerLists> probe(std::span<const std::uint64_t> words, Row closest,
                                      Queue queue) const override {
    const std::span<const Point> probes = items_in<Point>(words);
    const FindClosest<Point> find{rule_, probes.data(), closest, reach_.data()};
    return std::make_unique<Lists<Rule>>(
        rule_, sorted_.rows.data(),
        tabulate<typename Rule::Found>(finding, probes.size(), find, queue), matching_.emit, queue);
  }

  RowList last_pass(Queue queue) const override {
    return marked_rows(reach_.span(), sorted_.rows.data(), matching_.last_pass == LastPass::matched,
                       queue);
  }

 private:
  Sorted<Point> sorted_;
  Rule rule_;
  DeviceArray<Row> reach_;
  Matching matching_;
};

struct MarkBits {
  WaveletLevel level;
  const Row* values;
  __device__ std::uint64_t operator()(Row word) const {
    return count_ones(level.words[word].bits = level.bits_at(values, word));
  }
};

struct RankBits {
  RankedBits* words;
  const std::uint64_t* ones_before;
  __device__ void operator()(Row word) const {
    words[word].ones_before = static_cast<Row>(ones_before[word]);
  }
};

struct Descend {
  WaveletLevel level;
  const Row* values;
  Row* next;
  __device__ void operator()(Row i) const { level.scatter(values, i, i + 1, next); }
};

void fill_tree(const WaveletTree& tree, const Row* values, Queue queue) {
  DeviceArray<Row> moved;
  for (int depth = 0; depth < tree.levels; ++depth) {
    const WaveletLevel level = tree.level(depth);
    const auto ones_before = starts_of(
        tabulate<std::uint64_t>(indexing, tree.level_words(), MarkBits{level, values}, queue)
            .span(),
        queue);
    for_each(indexing, tree.level_words(), RankBits{level.words, ones_before.data()}, queue);
    DeviceArray<Row> next(depth + 1 < tree.levels ? tree.size : 0, queue);
    for_each(indexing, next.size(), Descend{level, values, next.data()}, queue);
    moved = std::move(next);
    values = moved.data();
  }
}

struct LatestEnd {
  OverlapRule rule;
  __device__ Row operator()(Row leaf) const { return rule.latest_end_in(leaf); }
};

DeviceArray<Row> inverse_of(const DeviceArray<Row>& order, Queue queue) {
  DeviceArray<Row> places(order.size(), queue);
  for_each(indexing, order.size(), Invert{order.data(), places.data()}, queue);
  return places;
}

template <class Point>
struct FindOverlaps {
  const Point* firsts;
  const Point* lasts;
  Row size;
  Point nowhere;
  const Span<Point>* probes;
  Row* reach;

  __device__ Range operator()(Row row) const {
    const Span<Point> wanted = OverlapRule::search_for(probes[row], nowhere);
    const Range found = OverlapRule::find(lower_bound(lasts, size, wanted.first),
                                          lower_bound(firsts, size, wanted.last));
    record_match(found, Emit::nothing, reach);
    return found;
  }
};

template <class Point>
class OverlapIndex final : public PartnerIndex {
 public:
  OverlapIndex(std::span<const Point> ends, const Timeline& line, Matching matching, Queue queue)
      : rule_{nullptr, WaveletTree(ends.size() / 2)},
        nowhere_(line.nowhere<Point>()),
        by_start_(sorted_points<Point>(line, {ends.data(), 2}, rule_.tree.size, queue)),
        tree_words_(rule_.tree.all_words(), queue),
        reach_(no_reach(rule_.tree.size, matching, queue)),
        matching_(matching) {
    Sorted<Point> by_end = sorted_points<Point>(line, {ends.data() + 1, 2}, rule_.tree.size, queue);
    lasts_ = std::move(by_end.codes);
    start_places_ =
        permuted(indexing, inverse_of(by_start_.rows, queue).data(), by_end.rows.span(), queue);
    end_ranks_ = inverse_of(start_places_, queue);
    rule_.end_ranks = end_ranks_.data();
    latest_ends_ = tabulate<Row>(indexing, rule_.leaves(), LatestEnd{rule_}, queue);
    rule_.latest_ends = latest_ends_.data();
    rule_.tree.words = tree_words_.data();
    if (matching.names_partners()) fill_tree(rule_.tree, start_places_.data(), queue);
    if (matching.last_pass == LastPass::none) start_places_ = {};
  }

  std::unique_ptr<PartnerLists> probe(std::span<const std::uint64_t> words, Row /*closest*/,
                                      Queue queue) const override {
    const auto probes = items_in<Span<Point>>(words);
    const FindOverlaps<Point> find{by_start_.codes.data(), lasts_.data(), rule_.tree.size, nowhere_,
                                   probes.data(),          reach_.data()};
    return std::make_unique<Lists<OverlapRule>>(
        rule_, by_start_.rows.data(), tabulate<Range>(finding, probes.size(), find, queue),
        matching_.emit, queue);
  }

  RowList last_pass(Queue queue) const override {
    return marked_rows(reach_.span(), by_start_.rows.data(),
                       matching_.last_pass == LastPass::matched, queue, start_places_.data());
  }

 private:
  OverlapRule rule_;
  Point nowhere_;
  Sorted<Point> by_start_;
  DeviceArray<Point> lasts_;
  DeviceArray<Row> start_places_;  // of the spans in end order
  DeviceArray<Row> end_ranks_;
  DeviceArray<Row> latest_ends_;
  DeviceArray<RankedBits> tree_words_;
  DeviceArray<Row> reach_;
  Matching matching_;
};

}  // namespace

std::unique_ptr<PartnerIndex> PartnerIndex::of(std::span<const std::uint64_t> words,
                                               const Timeline& line, Matching matching,
                                               Queue queue) {
  auto index = with_point_type(line, [&]<class Point>(Point) -> std::unique_ptr<PartnerIndex> {
    if (line.match.pick == Pick::overlap)
      return std::make_unique<OverlapIndex<Point>>(items_in<Point>(words), line, matching, queue);
    return std::make_unique<ClosestIndex<Point>>(items_in<Point>(words), line, matching, queue);
  });
  queue.wait();
  return index;
}

}  // namespace tenon::kernels
