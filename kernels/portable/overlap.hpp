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
  /// goes down from the last, a leaf at a time. The tree leaps to the window, and over long gaps.
  template <class Give>
  TENON_HOST_DEVICE void list(Found found, Row begin, Row end, Give give) const {
    const Row started = found.first + found.count;
    Row leaf = (started - 1) / leaf_size;
    // The partners in that leaf and below it.
    for (Row at = found.count; at > begin;) {
      const bool leaps = leaf == no_row || at > end + leaf_size;
      if (leaps) {
        const Row sought = lesser(at, end) - 1;
        const WaveletTree::Leaf next = tree.select(found.first, sought);
        leaf = next.first / leaf_size;
        at = sought - next.skipped;
      }
      Row open = open_among(end_ranks, tree.size, leaf * leaf_size, started, found.first);
      if (!leaps) at -= count_ones(open);
      for (Row i = at; open != 0 && i < end; ++i, open &= open - 1) {
        if (i >= begin) give(i, leaf * leaf_size + lowest_bit(open));
      }
      if (at > begin) leaf = leaf_below(leaf, found.first);
    }
  }

  TENON_HOST_DEVICE Row leaves() const { return tiles_for(tree.size, leaf_size); }
  /// For `latest_ends`.
  TENON_HOST_DEVICE Row latest_end_in(Row leaf) const {
    Row latest = 0;
    for (Row place = leaf * leaf_size; place < lesser((leaf + 1) * leaf_size, tree.size); ++place)
      latest = end_ranks[place] < latest ? latest : end_ranks[place];
    return latest;
  }

  /// The nearest with a span that has not ended. There is one; `no_row` if it is far away.
  TENON_HOST_DEVICE Row leaf_below(Row leaf, Row ended) const {
    constexpr Row most_steps = 16;
    for (Row step = 0, first = (leaf - 1) / leaf_size * leaf_size; step < most_steps;
         ++step, first -= leaf_size) {
      if (const Row open = open_among(latest_ends, leaves(), first, leaf, ended))
        return first + highest_bit(open);
    }
    return no_row;
  }

  /// A bit for each of 32 ranks from `first`, set if it lies before `end` and has not ended.
  TENON_HOST_DEVICE static Row open_among(const Row* all, Row size, Row first, Row end, Row ended) {
    const Row* const ranks = all + first;
    Row open = 0;
    if (size - first < leaf_size) {
      for (Row i = 0; i < end - first; ++i) open |= Row{ranks[i] >= ended} << i;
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
    return open & ~Row{0} >> (leaf_size - lesser(end - first, leaf_size));
  }

  static constexpr Row leaf_size = 1 << WaveletTree::leaf_bits;
  /// One load on a GPU.
  struct alignas(16) FourRanks {
    Row ranks[4];  // NOLINT(modernize-avoid-c-arrays): std::array is not for device code
  };

  const Row* end_ranks;              ///< of the spans in start order
  WaveletTree tree;                  ///< over the places in start order, listed in end order
  const Row* latest_ends = nullptr;  ///< the greatest end rank in each leaf
};

}  // namespace tenon::kernels
