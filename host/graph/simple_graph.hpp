#pragma once

#include "host/engine/backend.hpp"
#include "host/graph/edges.hpp"

namespace tenon::detail {

/// Edges as an undirected graph with no loop and no repeat. Vertices are numbered in their ids'
/// order.
struct SimpleGraph {
  static constexpr std::uint8_t forward = 2;
  static constexpr std::uint8_t reverse = 1;

  ArrayPtr ids;
  Adjacency arcs;                   ///< two for each edge. A vertex that had only loops has none
  Vector<std::uint8_t> directions;  ///< for each arc, the ways in which the input had it

  static SimpleGraph load(const Edges& edges, Backend& backend, Run& run);
};

/// Each edge once, towards its end of higher degree, so that no list is longer than sqrt(2 edges).
/// Vertices are numbered anew, by (degree, id).
struct UpwardGraph {
  Adjacency arcs;
  Vector<Row> originals;

  static UpwardGraph of(const Adjacency& graph);
};

}  // namespace tenon::detail
