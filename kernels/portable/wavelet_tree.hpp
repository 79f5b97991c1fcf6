// A wavelet tree over a permutation. It finds the i-th least of the values from some place on, with
// one lookup for each bit.
//
// A node has the values that share their high bits, in their first order, and keeps the next bit of
// each. The values are 0 .. size, so a node starts at its least value, and half the bits before it
// are set. The lowest bits get no level: a caller scans the leaf.
#pragma once

#include <cstddef>

#include "kernels/portable/bits.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::kernels {

struct alignas(8) RankedBits {
  static constexpr Row width = 32;
  Row bits;
  Row ones_before;
};

struct WaveletLevel {
  RankedBits* words;
  Row size;
  int bit;

  /// The `bits` of a word, from the level's values.
  TENON_HOST_DEVICE Row bits_at(const Row* values, Row word) const {
    const Row first = word * RankedBits::width;
    const Row count = lesser(RankedBits::width, size - first);
    Row bits = 0;
    for (Row i = 0; i < count; ++i) bits |= (values[first + i] >> bit & 1) << i;
    return bits;
  }

  /// What a place in the node that starts at `node` becomes in each of its children.
  struct Children {
    Row lower;
    Row upper;
  };
  TENON_HOST_DEVICE Children descend(Row node, Row place) const {
    const RankedBits word = words[place / RankedBits::width];
    const Row earlier = word.bits & ((Row{1} << place % RankedBits::width) - 1);
    const Row ones = word.ones_before + count_ones(earlier) - node / 2;
    return {place - ones, node + (Row{1} << bit) + ones};
  }

  /// Moves the values at [first, end), which are of one word, to their places in the next level.
  TENON_HOST_DEVICE void scatter(const Row* values, Row first, Row end, Row* next) const {
    Children to = descend(first >> bit >> 1 << 1 << bit, first);
    for (Row i = first; i < end; ++i) {
      const Row is_upper = values[i] >> bit & 1;
      next[is_upper ? to.upper : to.lower] = values[i];
      to = {to.lower + 1 - is_upper, to.upper + is_upper};
    }
  }
};

struct WaveletTree {
  static constexpr int leaf_bits = 5;

  explicit WaveletTree(Row values)
      : size(values), levels(values >> leaf_bits ? bits_of((values - 1) >> leaf_bits) : 0) {}

  TENON_HOST_DEVICE Row level_words() const { return size / RankedBits::width + 1; }
  std::size_t all_words() const { return std::size_t{level_words()} * levels; }
  TENON_HOST_DEVICE WaveletLevel level(int depth) const {
    return {words + static_cast<std::size_t>(level_words()) * depth, size,
            leaf_bits + levels - 1 - depth};
  }

  /// The least value of the leaf that has the one sought, and how many of that leaf's come first.
  struct Leaf {
    Row first;
    Row skipped;
  };
  /// Seeks the `i`-th least of the values from `place` on.
  TENON_HOST_DEVICE Leaf select(Row place, Row i) const {
    Row node = 0;
    for (int depth = 0; depth < levels; ++depth) {
      const WaveletLevel own = level(depth);
      const WaveletLevel::Children to = own.descend(node, place);
      const Row middle = node + (Row{1} << own.bit);
      const Row lower_values = lesser(middle, size) - to.lower;
      const bool is_upper = i >= lower_values;
      place = is_upper ? to.upper : to.lower;
      node = is_upper ? middle : node;
      i -= is_upper ? lower_values : 0;
    }
    return {node, i};
  }

  Row size;
  int levels;
  RankedBits* words = nullptr;
};

}  // namespace tenon::kernels
