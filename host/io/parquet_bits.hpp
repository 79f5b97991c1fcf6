// The two ways in which Parquet's encodings store small numbers.
#pragma once

#include <cstdint>
#include <cstring>

namespace tenon::detail {

inline std::uint8_t* put_varint(std::uint8_t* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<std::uint8_t>(value | 0x80);
  *out++ = static_cast<std::uint8_t>(value);
  return out;
}

/// A multiple of 8 values, in at most 56 bits each. A whole word is stored at every step, and the
/// position moves on by its finished bytes.
template <class Values>
std::uint8_t* put_packed(std::uint8_t* out, Values values, unsigned bits) {
  std::uint64_t pending = 0;
  unsigned held = 0;
  for (const std::uint64_t value : values) {
    pending |= value << held;
    held += bits;
    std::memcpy(out, &pending, sizeof pending);
    out += held / 8;
    pending >>= held & ~7U;
    held %= 8;
  }
  return out;
}

}  // namespace tenon::detail
