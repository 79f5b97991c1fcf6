// Counts and places of a word's set bits, on either device.
#pragma once

#include <bit>

#include "tenon/detail/portable.hpp"

namespace tenon::kernels {

TENON_HOST_DEVICE inline Row count_ones(Row bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

TENON_HOST_DEVICE inline Row lowest_bit(Row bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return std::countr_zero(bits);
#endif
}

TENON_HOST_DEVICE inline Row highest_bit(Row bits) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(static_cast<int>(bits));
#else
  return 31 - std::countl_zero(bits);
#endif
}

}  // namespace tenon::kernels
