// The searches that cut work into equal tiles and walk a tile.
#pragma once

#include <cstdint>

#include "tenon/detail/portable.hpp"

namespace tenon::kernels {

/// The upper bound of `key`, searched from `lo`. Doubling steps make a short run cheap and a long
/// one logarithmic.
template <class Key>
TENON_HOST_DEVICE std::uint32_t end_of_run(const Key* keys, std::uint32_t lo, std::uint32_t size,
                                           Key key) {
  std::uint32_t ahead = lo;
  for (std::uint32_t step = 1; ahead < size && keys[ahead] <= key; step |= step << 1) {
    lo = ahead + 1;
    ahead += lesser(step, size - ahead);
  }
  return partition_point(lo, ahead, [=](std::uint32_t i) { return keys[i] <= key; });
}

/// Two sorted lists, seen as their merge. A probe key goes before the build keys that equal it, so
/// the number of build keys ahead of it is its lower bound.
template <class Key, class Index, class Probes = const Key*>
struct MergePath {
  const Key* build;
  Index build_size;
  Probes probe;
  Index probe_size;

  /// How many of the merge's first `diagonal` keys are build keys.
  TENON_HOST_DEVICE Index split(Index diagonal) const {
    const Index fewest = diagonal > probe_size ? diagonal - probe_size : 0;
    return partition_point(fewest, lesser(diagonal, build_size),
                           [&](Index i) { return build[i] < probe[diagonal - 1 - i]; });
  }

  /// Takes `Steps` steps from `diagonal`, and stores the lower bound of each probe key it passes.
  template <int Steps, class Bound>
  TENON_HOST_DEVICE void walk(Index diagonal, Bound* lower_bounds) const {
    Index b = split(diagonal);
    Index p = diagonal - b;
    for (int step = 0; step < Steps && p < probe_size; ++step) {
      if (b < build_size && build[b] < probe[p]) {
        ++b;
      } else {
        lower_bounds[p++] = static_cast<Bound>(b);
      }
    }
  }
};

/// Load-balanced search: which of `runs` runs holds output `position`, given where each starts.
template <class Position, class Start>
TENON_HOST_DEVICE std::uint32_t run_holding(Position position, std::uint32_t runs, Start start) {
  return partition_point(0U, runs, [&](std::uint32_t run) { return start(run) <= position; }) - 1;
}

/// Stores the run of each of `Steps` outputs from `first`. No run is empty, so each step moves on
/// by at most one. `starts[runs]` lies past every output.
template <int Steps, class Owner>
TENON_HOST_DEVICE void walk_runs(const std::uint32_t* starts, std::uint32_t runs,
                                 std::uint32_t first, Owner* owners) {
  std::uint32_t run = run_holding(first, runs, [=](std::uint32_t i) { return starts[i]; });
  for (int step = 0; step < Steps; ++step) {
    run += starts[run + 1] <= first + step;
    owners[first + step] = static_cast<Owner>(run);
  }
}

}  // namespace tenon::kernels
