// The shape of each kernel's tile. Steps are odd, so that threads start in different memory banks.
#pragma once

#include <cstdint>

namespace tenon::kernels {

inline constexpr std::uint32_t match_threads = 256;
inline constexpr std::uint32_t match_steps = 9;
inline constexpr std::uint32_t match_tile = match_threads * match_steps;

inline constexpr std::uint32_t expand_threads = 128;
inline constexpr std::uint32_t expand_steps = 9;
inline constexpr std::uint32_t expand_tile = expand_threads * expand_steps;

/// A partition is sorted in shared memory, so it has at most these rows and slots.
inline constexpr std::uint32_t partition_rows = 12 << 10;
inline constexpr int partition_slot_bits = 12;
/// Rows of one slot are compared with each other.
inline constexpr std::uint32_t slot_rows = 64;
/// An index of up to so many rows stays in any GPU's L2 cache.
inline constexpr std::uint32_t cached_index_rows = 1 << 18;

}  // namespace tenon::kernels
