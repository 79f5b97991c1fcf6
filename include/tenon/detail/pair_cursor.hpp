// All pairs within groups, numbered in one 64-bit sequence: by group, then by first member, then by
// second. Finding the pair with a number costs a search and a square root, so a cursor does that
// once and then walks.
#pragma once

#include <cmath>

#include "tenon/detail/portable.hpp"
#include "tenon/pairing.hpp"

namespace tenon::kernels {

/// Exact for up to 2^32 rows.
TENON_HOST_DEVICE constexpr std::uint64_t pairs_in(std::uint64_t rows, Pairing pairing) {
  if (pairing == Pairing::all) return rows * rows;
  return rows * (rows - 1) / (pairing == Pairing::distinct ? 2 : 1);
}

/// Members `first .. first + size`, whose pairs are numbered from `start`.
struct alignas(16) PairGroup {
  std::uint64_t start;
  Row first;
  Row size;
};

/// Groups that have at least one pair each.
struct PairTable {
  const PairGroup* groups;
  Row count;
  Pairing pairing;

  /// The group of a pair that is known to lie in groups [lo, hi).
  TENON_HOST_DEVICE Row holding(std::uint64_t pair, Row lo, Row hi) const {
    return partition_point(lo + 1, hi, [&](Row group) { return groups[group].start <= pair; }) - 1;
  }
};

/// A place among one group's pairs. Those that share their first member form a line.
class PairCursor {
 public:
  PairCursor() = default;

  /// At the group's pair number `rank`.
  TENON_HOST_DEVICE PairCursor(PairGroup group, std::uint64_t rank, Pairing pairing)
      : first_(group.first), end_(group.first + group.size), pairing_(pairing) {
    if (pairing != Pairing::distinct) {
      const Row length = group.size - (pairing == Pairing::ordered);
      a_ = first_ + static_cast<Row>(rank / length);
      left_ = length - static_cast<Row>(rank % length);
      return;
    }
    // Seen from the end, the lines have 1, 2, 3... pairs. A double has too few bits to tell
    // neighbouring ranks apart, so its root is only a start from below.
    const std::uint64_t remaining = pairs_in(group.size, pairing) - rank;
    auto length = static_cast<std::uint64_t>(std::sqrt(2.0 * static_cast<double>(remaining))) - 1;
    while (pairs_in(length + 1, pairing) < remaining) ++length;
    a_ = end_ - 1 - static_cast<Row>(length);
    left_ = static_cast<Row>(remaining - pairs_in(length, pairing));
  }

  TENON_HOST_DEVICE Row a() const { return a_; }
  TENON_HOST_DEVICE Row b() const {
    const Row b = end_ - left_;
    return b - (pairing_ == Pairing::ordered && b <= a_);
  }
  /// How many pairs from here on have this `a`, and consecutive `b`.
  TENON_HOST_DEVICE Row run() const {
    return b() < a_ && pairing_ == Pairing::ordered ? a_ - b() : left_;
  }

  /// False if that leaves the group.
  TENON_HOST_DEVICE bool advance(Row pairs) {
    while (pairs >= left_) {
      pairs -= left_;
      if (++a_ == end_) return false;
      left_ = end_ - (pairing_ == Pairing::distinct ? a_ : first_) - (pairing_ != Pairing::all);
    }
    left_ -= pairs;
    return true;
  }

 private:
  Row first_ = 0;
  Row end_ = 0;
  Pairing pairing_ = Pairing::distinct;
  Row a_ = 0;
  Row left_ = 0;  // in this line, this pair included
};

/// What the choice of a strategy rests on.
struct PairCensus {
  std::uint64_t pairs = 0;
  Row groups = 0;   ///< that have a pair
  Row largest = 0;  ///< a group's members

  /// Whole groups are a fair unit of work if the mean one fills a warp, and the largest is small
  /// and not far above the mean.
  constexpr Hint settle(Hint hint, Pairing pairing) const {
    if (hint != Hint::automatic) return hint;
    const std::uint64_t mean = mean_pairs();
    const bool even = mean >= 32 && largest <= 256 && pairs_in(largest, pairing) <= 8 * mean;
    return even ? Hint::uniform : Hint::skewed;
  }
  constexpr std::uint64_t mean_pairs() const { return groups ? pairs / groups : 0; }
};

}  // namespace tenon::kernels
