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

/// An arc as one word: 31 bits for each end, and 2 for the ways in which the input had its edge.
struct ArcCode {
  static constexpr unsigned forward = 2;
  static constexpr unsigned reverse = 1;

  TENON_HOST_DEVICE static std::uint64_t of(Row from, Row to, unsigned directions = 0) {
    return std::uint64_t{from} << 33 | std::uint64_t{to} << 2 | directions;
  }
  /// From the lower end.
  TENON_HOST_DEVICE static std::uint64_t of_edge(Row source, Row target) {
    const Row lower = lesser(source, target);
    return of(lower, source ^ target ^ lower, reverse + (source < target));
  }
  TENON_HOST_DEVICE static Row from(std::uint64_t code) { return static_cast<Row>(code >> 33); }
  TENON_HOST_DEVICE static Row to(std::uint64_t code) { return code >> 2 & 0x7FFF'FFFF; }
};

struct Triangle {
  Row a, b, c;

  /// Its vertices' other numbers, from the least.
  TENON_HOST_DEVICE Triangle ascending(const Row* numbers) const {
    const Row x = numbers[a];
    const Row y = numbers[b];
    const Row z = numbers[c];
    const Row least = lesser(x, lesser(y, z));
    const Row most = ~lesser(~x, lesser(~y, ~z));
    return {least, x ^ y ^ z ^ least ^ most, most};
  }
  /// Of an ascending one: two bits for each of a - b, a - c and b - c.
  TENON_HOST_DEVICE std::uint8_t directions(Lists edges, const std::uint8_t* of_edge) const {
    return of_edge[edges.seek(a, b)] << 4 | of_edge[edges.seek(a, c)] << 2 |
           of_edge[edges.seek(b, c)];
  }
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
  bool excludes_edges = false;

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
    return pair.a != pair.b && least <= value && value <= most &&
           !(excludes_edges && lists.leads(pair.a, pair.b));
  }
};

}  // namespace tenon::kernels
