#pragma once

#include "kernels/portable/ranges.hpp"
#include "kernels/runtime.hpp"
#include "kernels/sort.hpp"

namespace tenon::kernels {

/// Gives every probe row its range of sorted build positions, by a tiled merge of the two sides.
///
/// `count` is the number of result rows that the probe row gives, and `first` is `no_row` where it
/// has no partner. Ranges are in row order if `matching.in_order`, else in the probe's sorted
/// order. Where `reach` is not null, a matched range [lo, hi) sets `reach[lo] = hi`.
template <class Code>
DeviceArray<Range> match_ranges(const Sorted<Code>& build, const Sorted<Code>& probe, Code domain,
                                Matching matching, Row* reach, Queue queue);

}  // namespace tenon::kernels
