// Folds any range of values in a time that does not depend on its length, and from those values
// alone. A difference of prefix sums would let a huge float elsewhere spoil the result.
//
// A range is whole blocks, with part of one at each end. The parts are scanned. The whole blocks
// are two entries of a disjoint sparse table: level k cuts the blocks into stretches of 2^(k+1),
// and has for each block the fold from there to the middle of its stretch.
#pragma once

#include <cstddef>

#include "kernels/portable/bits.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::kernels {

/// A range's first place, or its last; `no_row` if it is empty.
TENON_HOST_DEVICE inline Row end_of(Range range, bool last) {
  return range.count == 0 ? no_row : range.first + (last ? range.count - 1 : 0);
}

template <class Number>
struct Sum {
  using Value = Number;
  TENON_HOST_DEVICE static Value none() { return {}; }
  TENON_HOST_DEVICE static Value both(Value a, Value b) { return a + b; }
};

struct Greatest {
  using Value = std::uint64_t;
  TENON_HOST_DEVICE static Value none() { return 0; }
  TENON_HOST_DEVICE static Value both(Value a, Value b) { return a < b ? b : a; }
};

template <class Fold>
struct RangeSummary {
  using Value = typename Fold::Value;
  static constexpr Row block = 32;

  RangeSummary(const Value* all, Row size)
      : values(all), blocks(size / block), levels(blocks > 1 ? bits_of(blocks - 1) : blocks) {}

  std::size_t table_size() const { return std::size_t{blocks} * levels; }

  /// Fills in one block's entry of a level, once the level below is whole. `prefixes` and
  /// `suffixes` have room for a value a block, and carry folds from one level to the next.
  TENON_HOST_DEVICE void build(int level, Row i, Value* prefixes, Value* suffixes) const {
    if (level == 0) {
      table[i] = prefixes[i] = suffixes[i] = scan(i * block, (i + 1) * block);
      return;
    }
    const Row half = Row{1} << (level - 1);
    const Row middle = (i | half) & ~(half - 1);
    if (i >= middle) {
      prefixes[i] = Fold::both(prefixes[middle - 1], prefixes[i]);
    } else if (middle < blocks) {
      suffixes[i] = Fold::both(suffixes[i], suffixes[middle]);
    }
    row(level)[i] = i >> level & 1 ? prefixes[i] : suffixes[i];
  }

  /// A range's whole blocks, and the entries for them. Either entry may be null.
  struct Middle {
    Row first;
    Row end;
    const Value* earlier;
    const Value* later;
  };
  TENON_HOST_DEVICE Middle middle_of(Range range) const {
    const Row end = range.first + range.count;
    const Row lowest = tiles_for(range.first, block);
    if (lowest >= end / block) return {end, end, nullptr, nullptr};
    const Row highest = end / block - 1;
    const Value* const entries = row(highest_bit((lowest ^ highest) | 1));
    return {lowest * block, (highest + 1) * block, entries + lowest,
            lowest == highest ? nullptr : entries + highest};
  }

  /// The range is not empty.
  TENON_HOST_DEVICE Value over(Range range) const {
    const Middle middle = middle_of(range);
    Value all = scan(range.first, middle.first);
    if (middle.earlier) all = Fold::both(all, *middle.earlier);
    if (middle.later) all = Fold::both(all, *middle.later);
    return Fold::both(all, scan(middle.end, range.first + range.count));
  }

  const Value* values;
  Row blocks;
  int levels;
  Value* table = nullptr;

 private:
  TENON_HOST_DEVICE Value* row(Row level) const {
    return table + static_cast<std::size_t>(blocks) * level;
  }

  TENON_HOST_DEVICE Value scan(Row first, Row end) const {
    Value all = Fold::none();
    const Value* next = values + first;
    // In fours, so that each step does not wait for the last.
    for (; next + 4 <= values + end; next += 4)
      all = Fold::both(all, Fold::both(Fold::both(next[0], next[1]), Fold::both(next[2], next[3])));
    for (; next < values + end; ++next) all = Fold::both(all, *next);
    return all;
  }
};

}  // namespace tenon::kernels
