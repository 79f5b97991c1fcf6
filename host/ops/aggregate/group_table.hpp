// Numbers the keys of a GROUP BY as they come. A join's `KeyEncoder` cannot, as it must first see
// all its keys.
//
// Each column becomes one or more 64-bit words: a number is its own bits, short text is its bytes,
// and longer text is its number in a dictionary. Nulls are bits of further words. One
// open-addressed table then numbers the rows of words.
#pragma once

#include <arrow/stl_allocator.h>

#include "host/base/memory.hpp"

namespace tenon::detail::expr {

/// In Arrow's pool, which keeps its pages. The C library would map fresh ones each time it grows.
template <class T>
using Growing = std::vector<T, arrow::stl::allocator<T>>;

/// Numbers from 0 up, by hash. What they stand for is the caller's.
class HashSlots {
 public:
  Row size() const { return size_; }
  std::int64_t bytes() const { return std::ssize(slots_) * 8; }
  void expect(std::uint64_t hash) const { prefetch(&slots_[hash >> 32 & mask_]); }

  /// The number for which `is_same` holds, or else the next new one.
  template <class IsSame>
  Row find_or_add(std::uint64_t hash, IsSame is_same) {
    for (std::uint64_t place = hash >> 32;; ++place) {
      std::uint64_t& slot = slots_[place & mask_];
      if (slot == empty) return add(slot, hash);
      if ((slot ^ hash) >> 32 == 0 && is_same(static_cast<Row>(slot)))
        return static_cast<Row>(slot);
    }
  }

 private:
  static constexpr std::uint64_t empty = ~std::uint64_t{0};

  Row add(std::uint64_t& slot, std::uint64_t hash);

  // The hash's high half, and the number.
  Growing<std::uint64_t> slots_ = Growing<std::uint64_t>(256, empty);
  std::uint64_t mask_ = 255;
  Row size_ = 0;
};

class GroupTable {
 public:
  struct Numbered {
    Vector<Row> groups;
    /// The rows that began a group. Groups are numbered in that order.
    std::vector<Row> firsts;
  };

  /// `keys` are plain and not nested, and have the same types in every call. They are compared by
  /// their bits, and nulls are equal.
  Numbered number(const arrow::ArrayVector& keys, std::int64_t rows);
  Row size() const { return slots_.size(); }
  std::int64_t bytes() const;

 private:
  using Words = std::vector<Vector<std::uint64_t>>;  // column by column

  void add_words(const ArrayPtr& key, Words& words);
  Vector<std::uint64_t> text_words(const arrow::Array& key);
  std::uint64_t text_number(std::string_view text);
  void widen_rows(std::size_t width);
  template <class Width>
  void look_up(const Words& words, Width width, Numbered& result);

  HashSlots slots_;
  std::size_t width_ = 0;
  Growing<std::uint64_t> words_;  // group by group
  HashSlots text_slots_;
  Growing<char> texts_;
  Growing<std::size_t> text_ends_ = {0};
};

}  // namespace tenon::detail::expr
