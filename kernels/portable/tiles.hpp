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

}  // namespace tenon::kernels
