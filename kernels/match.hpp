#pragma once

#include "kernels/portable/timeline.hpp"
#include "kernels/runtime.hpp"
#include "kernels/sort.hpp"

namespace tenon::kernels {

/// Gives every probe row its range of sorted build positions, by a tiled merge of the two sides.
/// `Rule` is an `EqualRule` or a `TimeRule`.
///
/// `count` is the number of result rows that the probe row gives, and `first` is `no_row` where it
/// has no partner. Ranges are in row order if `matching.in_order`, else in the probe's sorted
/// order. Where `reach` is not null, a matched range [lo, hi) raises `reach[lo]` to `hi`.
template <class Rule>
DeviceArray<Range> match_ranges(const Sorted<typename Rule::Code>& build,
                                const Sorted<typename Rule::Code>& probe, const Rule& rule,
                                Matching matching, Row* reach, Queue queue);

}  // namespace tenon::kernels
