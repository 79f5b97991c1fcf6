// Grouping by slot in two passes, where a radix sort takes one for each byte of the key.
#pragma once

#include <optional>

#include "kernels/portable/slots.hpp"
#include "kernels/sort.hpp"

namespace tenon::kernels {

/// The codes' keys, with those of nearby slots together, in no other order.
template <class Code>
Sorted<Code> partition(std::span<const Code> codes, const Slots<Code>& slots, Queue queue);

/// The codes' keys in stable order, but for misses. One pass makes partitions, and a block sorts
/// each in shared memory. Gives nothing if keys crowd a partition or a slot. A `directory` gets
/// each slot's start, up to the misses'; where that tells the keys, they are left unwritten. Waits
/// for the queue.
template <class Code>
std::optional<Sorted<Code>> sort_by_slots(std::span<const Code> codes, const Slots<Code>& slots,
                                          Row* directory, Queue queue);

}  // namespace tenon::kernels
