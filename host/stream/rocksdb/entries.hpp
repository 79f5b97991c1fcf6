// Outside memory, a stream's state is entries: keys and values of bytes, in the order of the keys.
// docs/checkpoints.md has their layout.
#pragma once

#include <functional>
#include <optional>

#include "host/base/common.hpp"
#include "kernels/portable/timeline.hpp"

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
    throw Error(ErrorKind::limit, "a record of 4 GiB cannot go in a stream's stored state");
  append_ordered(bytes, part ? static_cast<Row>(part->size()) : no_row);
  if (part) bytes.append(*part);
}

inline std::optional<std::string_view> take_sized(std::string_view& bytes) {
  const Row size = take_ordered<Row>(bytes);
  if (size == no_row) return {};
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

/// The least key after all those that start with `prefix`.
inline std::string end_of_prefix(std::string prefix) {
  prefix.erase(prefix.find_last_not_of('\xFF') + 1);
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

/// Returns whether to go on.
using VisitEntry = std::function<bool(std::string_view key, std::string_view value)>;

/// Changes to entries, in the order in which they apply.
class Changes {
 public:
  void put(std::string_view key, std::string_view value) { add(key, value); }
  void erase(std::string_view key) { add(key, {}); }
  std::string_view bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

  /// Calls `visit(key, value)` on what `bytes` gave. An erased key has no value.
  template <class Visit>
  static void for_each(std::string_view bytes, Visit visit) {
    while (!bytes.empty()) {
      const std::string_view key = take_sized(bytes).value();
      visit(key, take_sized(bytes));
    }
  }

 private:
  void add(std::string_view key, std::optional<std::string_view> value) {
    append_sized(bytes_, key);
    append_sized(bytes_, value);
  }

  std::string bytes_;
};

}  // namespace tenon::detail
