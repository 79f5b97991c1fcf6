#pragma once

#include "kernels/portable/ranges.hpp"
#include "kernels/runtime.hpp"

namespace tenon::kernels {

/// One probe row's result rows: they start at `start` and end where the next run starts.
struct alignas(16) Run {
  std::uint64_t start;
  Row probe_row;
  Row first_partner;  ///< a sorted build position, or `no_row`
};

/// The first `count` of `runs` are set, and none is empty.
struct Runs {
  DeviceArray<Run> runs;
  Row count = 0;
  std::uint64_t pairs = 0;
  Row unmatched = 0;  ///< ranges that start at `no_row`
};

/// A 64-bit scan of the ranges' lengths, which also drops the empty ones. `probe_rows` names each
/// range's row; null means that they are in row order. Waits for the queue, to learn the totals.
Runs scan_ranges(std::span<const Range> ranges, const Row* probe_rows, Queue queue);

}  // namespace tenon::kernels
