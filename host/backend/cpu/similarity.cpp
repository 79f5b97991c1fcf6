// One vertex at a time, its paths are summed in a table with a place for every other vertex, as in
// Gustavson's sparse product. Memory is that table for each worker.
#include <limits>

#include "host/backend/cpu/graph.hpp"
#include "host/base/pool.hpp"

namespace tenon::detail {
namespace {

/// `Sum` is as narrow as the weights allow, so that more of the table is in cache.
template <class Sum>
class CpuSimilarities final : public Similarities {
 public:
  explicit CpuSimilarities(Paths paths) : paths_(std::move(paths)), graph_(paths_.graph) {}

  Vector<Similar> list(Range vertices) override {
    const auto scratch = scratch_.lease(graph_.vertices());
    const Row best = paths_.rule.best;
    std::uint64_t most = 0;
    for (Row a = vertices.first; a < vertices.first + vertices.count; ++a)
      most += std::min<std::uint64_t>(paths_from(a), best ? best : graph_.vertices() - a);
    const Vector<Similar> found(most);
    Similar* end = found.data();
    for (Row a = vertices.first; a < vertices.first + vertices.count; ++a) {
      const std::span<const Row> reached = sum_paths(a, *scratch);
      end = best ? take_best(a, reached, *scratch, end) : take_all(a, reached, *scratch, end);
    }
    return found.slice(0, end - found.data());
  }

 private:
  struct Candidate {
    double score;
    Similar pair;
    bool operator<(const Candidate& other) const {
      return score > other.score || (score == other.score && pair.b < other.pair.b);
    }
  };

  struct Scratch {
    explicit Scratch(Row vertices) : sums(vertices), reached(vertices + 1) {}
    std::vector<Sum> sums;  // all 0 between vertices
    std::vector<Row> reached;
    std::vector<Candidate> heap;
  };

  std::span<const Range> onward_from(Row a) const {
    return paths_.onward.subspan(graph_.starts[a], graph_.degree(a));
  }

  std::uint64_t paths_from(Row a) const {
    std::uint64_t paths = 0;
    for (const Range range : onward_from(a)) paths += range.count;
    return paths;
  }

  template <class Step>
  void for_paths(Row a, Step step) const {
    for (const Row* middle = graph_.of(a).data(); const Range range : onward_from(a)) {
      const Sum weight = paths_.weights.empty() ? 1 : paths_.weights[*middle++];
      for (const Row b : graph_.neighbours.subspan(range.first, range.count)) step(b, weight);
    }
  }

  /// Returns the vertices whose sum is not 0. Where they may be many, a pass over the table finds
  /// them more cheaply than a test on each path, and in order.
  std::span<const Row> sum_paths(Row a, Scratch& scratch) const {
    Sum* const sums = scratch.sums.data();
    Row* end = scratch.reached.data();
    const Row lowest = paths_.rule.best ? 0 : a + 1;
    const Row vertices = graph_.vertices();
    if (paths_from(a) * 8 >= vertices - lowest) {
      for_paths(a, [=](Row b, Sum weight) { sums[b] += weight; });
      for (Row b = lowest; b < vertices; ++b) {
        *end = b;
        end += sums[b] != 0;
      }
    } else {
      for_paths(a, [&](Row b, Sum weight) {
        *end = b;
        end += sums[b] == 0;
        sums[b] += weight;
      });
    }
    return {scratch.reached.data(), end};
  }

  Similar* take_all(Row a, std::span<const Row> reached, Scratch& scratch, Similar* end) const {
    const SimilarityRule rule = paths_.rule;
    const bool unbounded = rule.least <= 0 &&
                           rule.most == std::numeric_limits<double>::infinity() &&
                           !rule.excludes_edges;
    for (const Row b : reached) {
      *end = {a, b, std::exchange(scratch.sums[b], 0)};
      end += unbounded || rule.admits(*end, graph_.lists());
    }
    return end;
  }

  Similar* take_best(Row a, std::span<const Row> reached, Scratch& scratch, Similar* end) const {
    const SimilarityRule rule = paths_.rule;
    std::vector<Candidate>& heap = scratch.heap;  // the worst on top
    heap.clear();
    for (const Row b : reached) {
      const Similar pair{a, b, std::exchange(scratch.sums[b], 0)};
      const Candidate candidate{rule.score(pair, graph_.lists()), pair};
      const bool full = heap.size() == rule.best;
      if ((full && !(candidate < heap.front())) || !rule.admits(pair, graph_.lists())) continue;
      if (full) {
        std::pop_heap(heap.begin(), heap.end());
        heap.pop_back();
      }
      heap.push_back(candidate);
      std::push_heap(heap.begin(), heap.end());
    }
    std::sort_heap(heap.begin(), heap.end());
    return std::ranges::transform(heap, end, &Candidate::pair).out;
  }

  Paths paths_;
  const Adjacency& graph_;
  Pool<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<Similarities> cpu_similarities(const Paths& paths) {
  if (paths.weights.empty()) return std::make_unique<CpuSimilarities<Row>>(paths);
  return std::make_unique<CpuSimilarities<std::uint64_t>>(paths);
}

}  // namespace tenon::detail
