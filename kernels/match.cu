// The merge of the sorted sides is cut into tiles of equal length, so a block's work does not
// depend on the keys. A probe key's place in the merge is its lower bound. Its build group ends
// inside the tile, unless it is the tile's last probe key: that one end is found with the cut.
#include "kernels/match.hpp"

#include "kernels/portable/search.hpp"
#include "kernels/portable/tiles.hpp"

namespace tenon::kernels {
namespace {

struct Cut {
  Row build;      // build keys before the cut
  Row probe;      // probe keys before the cut
  Row group_end;  // upper bound of the last of those probe keys
};

template <class Code>
__global__ void cut_merge(MergePath<Code, std::uint64_t> merge, std::uint32_t tiles, Cut* cuts) {
  const std::uint32_t tile = blockIdx.x * blockDim.x + threadIdx.x;
  if (tile > tiles) return;
  const std::uint64_t diagonal =
      lesser(std::uint64_t{tile} * match_tile, merge.build_size + merge.probe_size);
  Cut cut{};
  cut.build = static_cast<Row>(merge.split(diagonal));
  cut.probe = static_cast<Row>(diagonal - cut.build);
  if (cut.probe > 0) {
    const Code last = merge.probe[cut.probe - 1];
    cut.group_end = partition_point(0U, static_cast<Row>(merge.build_size),
                                    [&](Row i) { return merge.build[i] <= last; });
  }
  cuts[tile] = cut;
}

struct Destination {
  Range* ranges;
  const Row* places;  // where each sorted probe row's range goes; null leaves them sorted
  Row* reach;
  Emit emit;

  __device__ void store(Row position, Row lo, Row hi) const {
    if (reach && lo < hi) reach[lo] = hi;
    ranges[places ? places[position] : position] = {lo < hi ? lo : no_row, emitted(emit, hi - lo)};
  }
};

template <class Code>
__global__ __launch_bounds__(match_threads) void match_tiles(const Code* __restrict__ build,
                                                             const Code* __restrict__ probe,
                                                             const Cut* __restrict__ cuts,
                                                             Code domain, Destination out) {
  __shared__ Code keys[match_tile];
  __shared__ std::uint16_t lower_bounds[match_tile];

  const Cut begin = cuts[blockIdx.x];
  const Cut end = cuts[blockIdx.x + 1];
  const Row builds = end.build - begin.build;
  const Row probes = end.probe - begin.probe;
  if (probes == 0) return;

#pragma unroll
  for (std::uint32_t step = 0; step < match_steps; ++step) {
    const Row i = step * match_threads + threadIdx.x;
    if (i < builds + probes) {
      keys[i] = *(i < builds ? build + (begin.build + i) : probe + (begin.probe + i - builds));
    }
  }
  __syncthreads();

  const MergePath<Code, Row> tile{keys, builds, keys + builds, probes};
  tile.template walk<match_steps>(lesser(threadIdx.x * match_steps, builds + probes), lower_bounds);
  __syncthreads();

  const Code last = tile.probe[probes - 1];
  for (Row i = threadIdx.x; i < probes; i += match_threads) {
    const Code key = tile.probe[i];
    const Row lo = begin.build + lower_bounds[i];
    const Row hi =
        key == last ? end.group_end : begin.build + end_of_run(keys, lower_bounds[i], builds, key);
    out.store(begin.probe + i, lo, key < domain ? hi : lo);
  }
}

}  // namespace

template <class Code>
DeviceArray<Range> match_ranges(const Sorted<Code>& build, const Sorted<Code>& probe, Code domain,
                                Matching matching, Row* reach, Queue queue) {
  DeviceArray<Range> ranges(probe.codes.size(), queue);
  if (ranges.size() == 0) return ranges;

  const MergePath<Code, std::uint64_t> merge{build.codes.data(), build.codes.size(),
                                             probe.codes.data(), probe.codes.size()};
  const auto tiles = static_cast<Row>(tiles_for(merge.build_size + merge.probe_size, match_tile));
  const DeviceArray<Cut> cuts(tiles + 1, queue);
  cut_merge<<<tiles_for(tiles + 1, match_threads), match_threads, 0, queue.stream>>>(merge, tiles,
                                                                                     cuts.data());
  check(cudaGetLastError(), "cutting the merge");

  const Destination out{ranges.data(), matching.in_order ? probe.rows.data() : nullptr, reach,
                        matching.emit};
  match_tiles<<<tiles, match_threads, 0, queue.stream>>>(merge.build, merge.probe, cuts.data(),
                                                         domain, out);
  check(cudaGetLastError(), "matching keys");
  return ranges;
}

template DeviceArray<Range> match_ranges(const Sorted<std::uint32_t>&, const Sorted<std::uint32_t>&,
                                         std::uint32_t, Matching, Row*, Queue);
template DeviceArray<Range> match_ranges(const Sorted<std::uint64_t>&, const Sorted<std::uint64_t>&,
                                         std::uint64_t, Matching, Row*, Queue);

}  // namespace tenon::kernels
