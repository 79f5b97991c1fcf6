// Codes for integer keys that are already on the device.
#pragma once

#include <cstdint>

#include "kernels/runtime.hpp"
#include "tenon/cuda/join.cuh"

namespace tenon::kernels {

/// A key's code is its distance above `base`, modulo 2^64. Codes below `domain` can match.
struct KeyRange {
  std::uint64_t base = 0;
  std::uint64_t domain = 0;
};

std::size_t size_of(const cuda::Keys& keys);

/// A narrow range that holds every valid key. Waits for the queue.
KeyRange find_key_range(const cuda::Keys& keys, Queue queue);

/// A null key, or one outside the range, gets the code `range.domain`.
template <class Code>
DeviceArray<Code> encode_keys(const cuda::Keys& keys, KeyRange range, Queue queue);

}  // namespace tenon::kernels
