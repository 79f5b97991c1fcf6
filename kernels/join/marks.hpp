#pragma once

#include "kernels/portable/ranges.hpp"
#include "kernels/runtime/runtime.hpp"

namespace tenon::kernels {

/// The build rows that some range covered, or that none did, in ascending order. `reach` is what
/// `record_match` left, and `build_order` maps its positions to rows. Waits for the queue.
///
/// Spans' ranges start in end order and stop in start order. `places` maps the one to the other.
RowList marked_rows(std::span<const Row> reach, const Row* build_order, bool matched, Queue queue,
                    const Row* places = nullptr);

/// Queues `padded_side` of each pair.
DeviceArray<Row> padded_sides(std::span<const Row> probe_rows, std::span<const Row> build_rows,
                              Queue queue);

}  // namespace tenon::kernels
