// What both devices' graph code shares, so that their rows and scores are the very same.
#pragma once

#include "kernels/portable/ranges.hpp"

namespace tenon::kernels {

/// Vertex `v` has the neighbours at `starts[v] .. starts[v + 1]`, ascending. Such a place is an
/// arc.
struct Lists {
  const Row* starts;
  const Row* neighbours;

  TENON_HOST_DEVICE Row degree(Row v) const { return starts[v + 1] - starts[v]; }
  /// The first arc of `v` that leads to `to` or beyond.
  TENON_HOST_DEVICE Row seek(Row v, Row to) const {
    return partition_point(starts[v], starts[v + 1], [&](Row arc) { return neighbours[arc] < to; });
  }
  TENON_HOST_DEVICE bool leads(Row v, Row to) const {
    const Row arc = seek(v, to);
    return arc < starts[v + 1] && neighbours[arc] == to;
  }
};

struct Triangle {
  Row a, b, c;
};

/// Two vertices, and the sum of their common neighbours' weights.
struct alignas(16) Similar {
  Row a, b;
  std::uint64_t sum;
};

/// Sums are integers, so they do not depend on the order of their terms.
struct SimilarityRule {
  /// What a sum of 1 is worth in Adamic-Adar. 0 means Jaccard, where every weight is 1.
  double unit = 0;
  double least = 0;
  double most = 0;
  /// With 0, each pair comes once, as a < b. Otherwise every `a` gets its best `b` on either side.
  Row best = 0;

  TENON_HOST_DEVICE static std::uint64_t union_size(Similar pair, Lists lists) {
    return std::uint64_t{lists.degree(pair.a)} + lists.degree(pair.b) - pair.sum;
  }
  TENON_HOST_DEVICE double score(Similar pair, Lists lists) const {
    const auto sum = static_cast<double>(static_cast<std::int64_t>(pair.sum));
    if (unit > 0) return sum * unit;
    return sum / static_cast<double>(static_cast<std::int64_t>(union_size(pair, lists)));
  }
  TENON_HOST_DEVICE bool admits(Similar pair, Lists lists) const {
    const double value = score(pair, lists);
    return pair.a != pair.b && least <= value && value <= most;
  }
};

}  // namespace tenon::kernels
