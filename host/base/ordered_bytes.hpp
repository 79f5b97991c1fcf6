// Integers and strings as bytes that sort as they do, and can be read back one after another.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <optional>

#include "host/base/common.hpp"

namespace tenon::detail {

/// Appends an integer as bytes that sort as it does: big-endian, with a sign bit flipped.
template <class Integer>
void append_ordered(std::string& bytes, Integer value) {
  const auto first = bytes.size();
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  std::reverse(bytes.begin() + first, bytes.end());
  if constexpr (Integer(-1) < Integer(1)) bytes[first] ^= '\x80';
}

template <class Integer>
std::string with_ordered(std::string bytes, Integer value) {
  append_ordered(bytes, value);
  return bytes;
}

/// Reads one from the front of `bytes`, which then start after it.
template <class Integer>
Integer take_ordered(std::string_view& bytes) {
  std::array<char, sizeof(Integer)> own{};
  bytes.remove_prefix(bytes.copy(own.data(), own.size()));
  if constexpr (Integer(-1) < Integer(1)) own[0] ^= '\x80';
  std::ranges::reverse(own);
  return std::bit_cast<Integer>(own);
}

/// Bytes after their length, so that none is the start of another.
inline void append_sized(std::string& bytes, std::optional<std::string_view> part) {
  if (part && part->size() >= no_row)
    throw Error(ErrorKind::limit, "a record of 4 GiB is too large to store");
  append_ordered(bytes, part ? static_cast<Row>(part->size()) : no_row);
  if (part) bytes.append(*part);
}

inline std::optional<std::string_view> take_sized(std::string_view& bytes) {
  const Row size = take_ordered<Row>(bytes);
  if (size == no_row) return {};
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

}  // namespace tenon::detail
