// The merge of the sorted sides is cut into tiles of equal length, so a block's work does not
// depend on the keys. A probe row's place in the merge is its lower bound, and the rule goes from
// there to its range, in steps that double through keys that the tile has just brought into cache.
//
// Only the device learns whether the probe points were too crowded to sort, so that a batch needs
// no wait for that. If they were, the merge does nothing, and each point gets a binary search.
#include "kernels/join/match.hpp"

#include "kernels/portable/search.hpp"
#include "kernels/portable/tiles.hpp"
#include "kernels/sort/slot_sort.hpp"

namespace tenon::kernels {
namespace {

template <class Rule>
struct Searches {
  const typename Rule::Code* probe;
  Rule rule;

  __host__ __device__ auto operator[](std::uint64_t i) const { return rule.search_for(probe[i]); }
};

template <class Rule>
using WholeMerge = MergePath<typename Rule::Code, std::uint64_t, Searches<Rule>>;

/// How many keys of each side lie before a tile.
struct Cut {
  Row build;
  Row probe;
};

template <class Rule>
__global__ void cut_merge(WholeMerge<Rule> merge, const SortOutcome* outcome, std::uint32_t tiles,
                          Cut* cuts) {
  const std::uint32_t tile = blockIdx.x * blockDim.x + threadIdx.x;
  if (tile > tiles) return;
  const bool crowded = outcome && outcome->crowded;
  const std::uint64_t diagonal =
      crowded ? 0 : lesser(std::uint64_t{tile} * match_tile, merge.build_size + merge.probe_size);
  const std::uint64_t builds = merge.split(diagonal);
  cuts[tile] = {static_cast<Row>(builds), static_cast<Row>(diagonal - builds)};
}

struct Destination {
  Range* ranges;
  const Row* places;  // where each sorted probe row's range goes; null leaves them sorted
  Row* reach;
  Emit emit;

  __device__ void store(Row position, Range found) const {
    ranges[places ? places[position] : position] = record_match(found, emit, reach);
  }
};

template <class Rule>
__global__ __launch_bounds__(match_threads) void match_tiles(WholeMerge<Rule> merge,
                                                             const Cut* __restrict__ cuts,
                                                             Destination out) {
  using Code = typename Rule::Code;
  __shared__ Code keys[match_tile];
  __shared__ std::uint16_t lower_bounds[match_tile];

  const Cut begin = cuts[blockIdx.x];
  const Cut end = cuts[blockIdx.x + 1];
  const Row builds = end.build - begin.build;
  const Row probes = end.probe - begin.probe;
  if (probes == 0) return;

  for (Row i = threadIdx.x; i < builds; i += match_threads) keys[i] = merge.build[begin.build + i];
  for (Row i = threadIdx.x; i < probes; i += match_threads)
    keys[builds + i] = merge.probe[begin.probe + i];
  __syncthreads();

  const MergePath<Code, Row> tile{keys, builds, keys + builds, probes};
  tile.template walk<match_steps>(lesser(threadIdx.x * match_steps, builds + probes), lower_bounds);
  __syncthreads();

  // A tile of one hot key costs each thread one search.
  Code previous = 0;
  Range found{};
  for (Row i = threadIdx.x; i < probes; i += match_threads) {
    const Code key = merge.probe.probe[begin.probe + i];
    if (i == threadIdx.x || key != previous) {
      found = merge.probe.rule.range(merge.build, static_cast<Row>(merge.build_size), key,
                                     begin.build + lower_bounds[i]);
    }
    previous = key;
    out.store(begin.probe + i, found);
  }
}

/// For crowded points, which `merge` has as they were partitioned. A block's searches therefore
/// share most of their steps. Their rows take the place of the sorted ones.
template <class Rule>
__global__ __launch_bounds__(match_threads) void search_tiles(WholeMerge<Rule> merge,
                                                              const SortOutcome* outcome,
                                                              const Row* rows, Row* sorted_rows,
                                                              Destination out) {
  if (!outcome->crowded) return;
  const auto builds = static_cast<Row>(merge.build_size);
  const std::uint64_t first = std::uint64_t{blockIdx.x} * match_tile;
  const std::uint64_t end = lesser(first + match_tile, merge.probe_size);
  for (std::uint64_t i = first + threadIdx.x; i < end; i += match_threads) {
    const auto wanted = merge.probe[i];
    const Row lower = partition_point(0U, builds, [&](Row b) { return merge.build[b] < wanted; });
    sorted_rows[i] = rows[i];
    out.store(i, merge.probe.rule.range(merge.build, builds, merge.probe.probe[i], lower));
  }
}

}  // namespace

template <class Point>
Merger<Point>::Merger(DeviceArray<Point> points, const TimeRule<Point>& rule, Queue queue)
    : rule_(rule) {
  Sorted<Point> sorted = sort_for(rule, std::move(points), queue);
  points_ = std::move(sorted.codes);
  order = std::move(sorted.rows);
}

template <class Point>
Matched Merger<Point>::match(DeviceArray<Point> points, Matching matching, Gatherer /*gatherer*/,
                             Row* reach, Queue queue) const {
  const Found found = find(std::move(points), matching, reach, queue);
  return {scan_ranges(found.ranges.span(), found.rows.data(), queue)};
}

template <class Point>
typename Merger<Point>::Found Merger<Point>::find(DeviceArray<Point> points, Matching matching,
                                                  Row* reach, Queue queue) const {
  using Rule = TimeRule<Point>;
  const std::size_t size = points.size();
  if (size == 0) return {};
  std::optional<SlotSort<Point>> by_slots = sort_by_slots<Point>(rule_, points.span(), queue);
  Sorted<Point> probe = by_slots ? std::move(by_slots->sorted)
                                 : sort_bits(std::exchange(points, {}), 0, rule_.bits, queue);
  points = {};
  const SortOutcome* const outcome = by_slots ? by_slots->outcome.data() : nullptr;
  DeviceArray<Range> ranges(size, queue);
  const Destination out{ranges.data(), matching.in_order ? probe.rows.data() : nullptr, reach,
                        matching.emit};

  WholeMerge<Rule> merge{points_.data(), points_.size(), {probe.codes.data(), rule_}, size};
  const auto tiles = static_cast<Row>(tiles_for(merge.build_size + size, match_tile));
  const DeviceArray<Cut> cuts(tiles + 1, queue);
  cut_merge<Rule><<<tiles_for(tiles + 1, match_threads), match_threads, 0, queue.stream>>>(
      merge, outcome, tiles, cuts.data());
  check(cudaGetLastError(), "cutting the merge");
  match_tiles<Rule><<<tiles, match_threads, 0, queue.stream>>>(merge, cuts.data(), out);
  check(cudaGetLastError(), "matching keys");

  if (by_slots) {
    merge.probe.probe = by_slots->partitioned.codes.data();
    search_tiles<Rule><<<tiles_for(size, match_tile), match_threads, 0, queue.stream>>>(
        merge, outcome, by_slots->partitioned.rows.data(), probe.rows.data(), out);
    check(cudaGetLastError(), "searching for keys");
    by_slots.reset();
  }
  return {std::move(ranges), matching.in_order ? DeviceArray<Row>() : std::move(probe.rows)};
}

template class Merger<std::uint64_t>;
template class Merger<Wide>;

}  // namespace tenon::kernels
