#pragma once

#include "kernels/portable/ranges.hpp"
#include "kernels/runtime.hpp"

namespace tenon::kernels {

/// Every probe row's range of build positions. `count` is the number of result rows that it gives,
/// and `first` is `no_row` where it has no partner.
struct Matched {
  DeviceArray<Range> ranges;
  DeviceArray<Row> rows;  ///< whose each range is; empty where they are in row order
};

#ifdef __CUDACC__
/// What goes in `Matched::ranges`. Where `reach` is not null, [lo, hi) raises `reach[lo]` to `hi`.
__device__ inline Range record_match(Range found, Emit emit, Row* reach) {
  const Row end = found.first + found.count;
  // Looking first spares a hot key its atomics.
  if (reach && found.count > 0 && reach[found.first] < end) atomicMax(&reach[found.first], end);
  return {found.count > 0 ? found.first : no_row, emitted(emit, found.count)};
}
#endif

}  // namespace tenon::kernels
