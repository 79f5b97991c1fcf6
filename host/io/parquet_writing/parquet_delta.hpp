// Writes DELTA_BINARY_PACKED, which kernels/portable/parquet_runs.hpp describes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

#include "host/base/clones.hpp"
#include "host/io/parquet/parquet_bits.hpp"
#include "kernels/portable/parquet_runs.hpp"

namespace tenon::detail::delta {

inline constexpr std::size_t miniblock = kernels::delta::miniblock;
inline constexpr std::size_t miniblocks = kernels::delta::miniblocks;
inline constexpr std::size_t block = kernels::delta::block;

/// The most that `encode` touches.
constexpr std::size_t bound(std::size_t values) {
  return (values / block + 1) * (block * 8 + 16) + 64;
}

inline std::uint8_t* put_zigzag(std::uint8_t* out, std::int64_t value) {
  return put_varint(out, kernels::to_zigzag(value));
}

template <class Word>
[[gnu::always_inline]] inline std::uint8_t* pack(std::uint8_t* out,
                                                 std::span<const Word, miniblock> values,
                                                 std::uint8_t& width) {
  Word all = 0;
  for (const Word value : values) all |= value;
  width = std::bit_width(all);
  return put_packed(out, values, width);
}

/// Returns the end of what it wrote. `Int` is `int32_t` or `int64_t`.
template <class Int>
TENON_CLONES std::uint8_t* encode(std::uint8_t* out, std::span<const Int> values) {
  using Word = std::make_unsigned_t<Int>;
  for (const std::size_t number : {block, miniblocks, values.size()}) out = put_varint(out, number);
  out = put_zigzag(out, values.empty() ? 0 : values[0]);
  for (std::size_t first = 1; first < values.size(); first += block) {
    const std::size_t count = std::min(block, values.size() - first);
    std::array<Word, block> steps;
    Int least = std::numeric_limits<Int>::max();
    for (std::size_t i = 0; i < count; ++i) {
      steps[i] = static_cast<Word>(values[first + i]) - static_cast<Word>(values[first + i - 1]);
      least = std::min(least, static_cast<Int>(steps[i]));
    }
    std::fill(steps.begin() + count, steps.end(), static_cast<Word>(least));
    for (Word& step : steps) step -= static_cast<Word>(least);

    std::uint8_t* widths = put_zigzag(out, least);
    out = std::fill_n(widths, miniblocks, 0);
    for (std::size_t i = 0; i < count; i += miniblock) {
      out = pack(out, std::span<const Word, miniblock>(&steps[i], miniblock), *widths++);
    }
  }
  return out;
}

}  // namespace tenon::detail::delta
