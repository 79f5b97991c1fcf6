// Overlap joins. The build side is sorted by its spans' first points, and by their last. A probe
// span meets those that start by its last time, less those that end before its first. So two
// searches count them, however long or nested the spans are:
//
//   start order   0 ├───────────────┤          Four start by the probe's last time, and two have
//                 1   ├─┤                      ended, so it has two partners. They are the places
//                 2     ├──┤                   below 4 whose rank by end is 2 or more.
//                 3            ├──┤
//                 4                  ├─┤
//   probe                     ├──┤
#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "kernels/portable/spans.hpp"
#include "kernels/portable/wavelet_tree.hpp"

namespace tenon::kernels {

struct OverlapRule {
  /// `first` is the number of build spans that have ended.
  using Found = Range;
  static constexpr bool has_ranks = false;

  /// The points whose lower bounds `find` needs: among the last points, and among the first. They
  /// are equal for a span that is `nowhere`, which so finds nothing.
  template <class Point>
  TENON_HOST_DEVICE static Span<Point> search_for(Span<Point> probe, Point nowhere) {
    return {probe.first, probe.last + (probe.last != nowhere)};
  }
  TENON_HOST_DEVICE static Found find(Row ended, Row started) { return {ended, started - ended}; }

  /// Calls `give(i, place)` for the partners `begin .. end`, which are numbered in start order. It
  /// goes down from the last, a leaf at a time. The tree leaps over a long stretch that has none.
  template <class Give>
  TENON_HOST_DEVICE void list(Found found, Row begin, Row end, Give give) const {
    constexpr Row most_misses = 6;
    const Row started = found.first + found.count;
    Row leaf = (started - 1) & ~(leaf_size - 1);
    Row at = found.count;  // the partners in this leaf and below it
    for (Row misses = 0; at > begin; leaf -= leaf_size) {
      const bool leaps = misses == most_misses || at > end + leaf_size;
      const Row sought = lesser(at, end) - 1;
      const WaveletTree::Leaf next =
          leaps ? tree.select(found.first, sought) : WaveletTree::Leaf{leaf, 0};
      leaf = next.first;
      Row open =
          open_in(leaf, found.first) & (~Row{0} >> (leaf_size - lesser(started - leaf, leaf_size)));
      at = (leaps ? sought - next.skipped : at - count_ones(open));
      misses = open == 0 ? misses + 1 : 0;
      for (Row i = at; open != 0 && i < end; ++i, open &= open - 1) {
        if (i >= begin) give(i, leaf + lowest_bit(open));
      }
    }
  }

  /// A bit for each span of a leaf, set unless it has ended.
  TENON_HOST_DEVICE Row open_in(Row leaf, Row ended) const {
    const Row* const ranks = end_ranks + leaf;
    Row open = 0;
    if (tree.size - leaf < leaf_size) {
      for (Row i = 0; i < tree.size - leaf; ++i) open |= Row{ranks[i] >= ended} << i;
      return open;
    }
#if defined(__SSE2__) && !defined(__CUDACC__)
    const __m128i bound = _mm_set1_epi32(static_cast<int>(ended) - 1);
    for (Row i = 0; i < leaf_size; i += 4) {
      const __m128i four = _mm_loadu_si128(reinterpret_cast<const __m128i*>(ranks + i));
      open |= static_cast<Row>(_mm_movemask_ps(_mm_castsi128_ps(_mm_cmpgt_epi32(four, bound))))
              << i;
    }
#else
    const auto* const fours = reinterpret_cast<const FourRanks*>(ranks);
    for (Row i = 0; i < leaf_size; i += 4) {
      const FourRanks four = fours[i / 4];
      for (Row j = 0; j < 4; ++j) open |= Row{four.ranks[j] >= ended} << (i + j);
    }
#endif
    return open;
  }

  static constexpr Row leaf_size = 1 << WaveletTree::leaf_bits;
  /// One load on a GPU.
  struct alignas(16) FourRanks {
    Row ranks[4];  // NOLINT(modernize-avoid-c-arrays): std::array is not for device code
  };

  const Row* end_ranks;  ///< of the spans in start order
  WaveletTree tree;      ///< over the places in start order, listed in end order
};

}  // namespace tenon::kernels
