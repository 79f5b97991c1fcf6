// Plain C++ that kernels and the host share. This folder is no part of the stable interface: it is
// installed because kernels that take a user's functor are compiled by the user.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define TENON_HOST_DEVICE __host__ __device__
#else
#define TENON_HOST_DEVICE
#endif

namespace tenon::kernels {

using Row = std::uint32_t;

template <class T>
TENON_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
TENON_HOST_DEVICE constexpr T tiles_for(T items, std::uint32_t tile) {
  return items / tile + (items % tile != 0);
}

/// The first index in [lo, hi) where `before` is false, or hi. `before` is true, then false.
template <class Index, class Predicate>
TENON_HOST_DEVICE Index partition_point(Index lo, Index hi, Predicate before) {
  while (lo < hi) {
    const Index middle = lo + (hi - lo) / 2;
    if (before(middle)) {
      lo = middle + 1;
    } else {
      hi = middle;
    }
  }
  return lo;
}

}  // namespace tenon::kernels
