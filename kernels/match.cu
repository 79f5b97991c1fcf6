// The merge of the sorted sides is cut into tiles of equal length, so a block's work does not
// depend on the keys. A probe row's place in the merge is its lower bound, and the rule goes from
// there to its range, in steps that double through keys that the tile has just brought into cache.
#include "kernels/match.hpp"

#include "kernels/portable/search.hpp"
#include "kernels/portable/tiles.hpp"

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
__global__ void cut_merge(WholeMerge<Rule> merge, std::uint32_t tiles, Cut* cuts) {
  const std::uint32_t tile = blockIdx.x * blockDim.x + threadIdx.x;
  if (tile > tiles) return;
  const std::uint64_t diagonal =
      lesser(std::uint64_t{tile} * match_tile, merge.build_size + merge.probe_size);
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

}  // namespace

template <class Point>
Merger<Point>::Merger(DeviceArray<Point> points, const TimeRule<Point>& rule, Queue queue)
    : rule_(rule) {
  Sorted<Point> sorted = sort_for(rule, std::move(points), queue);
  points_ = std::move(sorted.codes);
  order = std::move(sorted.rows);
}

template <class Point>
Matched Merger<Point>::match(DeviceArray<Point> points, Matching matching, Row* reach,
                             Queue queue) const {
  using Rule = TimeRule<Point>;
  if (points.size() == 0) return {};
  Sorted<Point> probe = sort_for(rule_, std::move(points), queue);
  DeviceArray<Range> ranges(probe.codes.size(), queue);

  const WholeMerge<Rule> merge{
      points_.data(), points_.size(), {probe.codes.data(), rule_}, probe.codes.size()};
  const auto tiles = static_cast<Row>(tiles_for(merge.build_size + merge.probe_size, match_tile));
  const DeviceArray<Cut> cuts(tiles + 1, queue);
  cut_merge<Rule><<<tiles_for(tiles + 1, match_threads), match_threads, 0, queue.stream>>>(
      merge, tiles, cuts.data());
  check(cudaGetLastError(), "cutting the merge");

  const Destination out{ranges.data(), matching.in_order ? probe.rows.data() : nullptr, reach,
                        matching.emit};
  match_tiles<Rule><<<tiles, match_threads, 0, queue.stream>>>(merge, cuts.data(), out);
  check(cudaGetLastError(), "matching keys");
  return {std::move(ranges), matching.in_order ? DeviceArray<Row>() : std::move(probe.rows)};
}

template class Merger<std::uint64_t>;
template class Merger<Wide>;

}  // namespace tenon::kernels
