// Algorithms on a table of edges. Ids are integers or text, and never null.
//
// `source` and `target` name the id columns; by default they are the first two. Except in
// `project`, the graph is made simple and undirected, and `Stats::notes` says what that dropped.
// `select`, `limit` and `max_rows` are as in `JoinOptions`. Memory is the graph, and one batch a
// worker.
#pragma once

#include "tenon/join.hpp"

namespace tenon::graph {

struct TriangleOptions {
  std::string source = {};
  std::string target = {};
  /// Adds `edges`: two bits each for ab, ac and bc from the top; 10 forward, 01 reverse, 11 both.
  bool directed = false;
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
};

/// `a, b, c` with a < b < c. `count()` lists none.
std::shared_ptr<Rows> triangles(const Input& edges, const TriangleOptions& options = {},
                                const Context& context = {});

struct ClusteringOptions {
  std::string source = {};
  std::string target = {};
  /// One row for the graph: `triplets, triangles, coefficient`.
  bool global = false;
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
};

/// `vertex, degree, triangles, coefficient`. The coefficient is null below degree 2.
std::shared_ptr<Rows> clustering(const Input& edges, const ClusteringOptions& options = {},
                                 const Context& context = {});

struct SimilarityOptions {
  std::string source = {};
  std::string target = {};
  /// Inclusive, and applied before `top_k`.
  std::optional<double> min_score = {};
  std::optional<double> max_score = {};
  /// Adds (b, a) for each (a, b).
  bool mirror = false;
  /// Gives every vertex, as `a`, its best `b`: the smaller id on a tie. `mirror` then adds nothing.
  std::optional<std::uint32_t> top_k = {};
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
  /// Leaves out pairs that are neighbours, before `top_k`.
  bool exclude_edges = false;
};

/// `a, b, shared, total, score` for each a < b with a common neighbour. `total` is the union's
/// size.
std::shared_ptr<Rows> jaccard(const Input& edges, const SimilarityOptions& options = {},
                              const Context& context = {});
/// `a, b, score`, where the score sums 1 / ln(degree) over their common neighbours.
std::shared_ptr<Rows> adamic_adar(const Input& edges, const SimilarityOptions& options = {},
                                  const Context& context = {});

/// In a bipartite graph, sources are the top and targets the bottom.
enum class Side { top, bottom };

struct ProjectOptions {
  std::string source = {};
  std::string target = {};
  Side side = Side::top;
  /// Adds `via` after `b`, and at the end the vertices' values as a_NAME, b_NAME and via_NAME.
  bool full = false;
  /// An id, which is unique, and then values. They are null for a vertex that is not listed.
  std::optional<Input> top_vertices = {};
  std::optional<Input> bottom_vertices = {};
  std::vector<Selection> select = {};
  std::optional<std::uint64_t> limit = {};
  std::optional<std::uint64_t> max_rows = {};
};

/// `a, b`, then the other edge columns as NAME_a and NAME_b, for each ordered pair of edges from
/// two different vertices of one side to the same vertex of the other.
std::shared_ptr<Rows> project(const Input& edges, const ProjectOptions& options = {},
                              const Context& context = {});

}  // namespace tenon::graph
