#pragma once

#include "kernels/portable/ranges.hpp"
#include "kernels/runtime.hpp"

namespace tenon::kernels {

/// Key groups: codes in ascending order, and the row that each came from.
template <class Code>
struct Sorted {
  DeviceArray<Code> codes;
  DeviceArray<Row> rows;
};

/// A stable radix sort over the bits that `domain` needs. Codes are at most `domain`, which stands
/// for "matches nothing", so the sort also partitions those rows off at the end.
/// `Code` is `uint32_t` or `uint64_t`.
template <class Code>
Sorted<Code> sort_codes(DeviceArray<Code> codes, Code domain, Queue queue);

}  // namespace tenon::kernels
