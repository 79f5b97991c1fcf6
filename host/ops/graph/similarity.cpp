// Jaccard and Adamic-Adar. A pair of vertices recurs once for each common neighbour, so work is cut
// by the pair's first vertex: a batch's sums are then final, and fewer than the graph's arcs.
#include <bit>
#include <cmath>

#include "host/ops/graph/algorithm.hpp"
#include "host/ops/graph/api.hpp"

namespace tenon::detail {
namespace {

SimilarityRule rule_of(const graph::SimilarityOptions& options) {
  const SimilarityRule rule{
      .least = options.min_score.value_or(0),
      .most = options.max_score.value_or(std::numeric_limits<double>::infinity()),
      .best = options.top_k.value_or(0),
      .excludes_edges = options.exclude_edges};
  if (std::isnan(rule.least) || std::isnan(rule.most) || rule.least > rule.most)
    throw Error(ErrorKind::wrong_call,
                "no score lies between " + option("min_score") + " and " + option("max_score"));
  if (options.top_k == 0U)
    throw Error(ErrorKind::wrong_call, option("top_k") + " must be at least 1");
  return rule;
}

/// From a, by w, a path goes on to every neighbour of w, or only to those above a.
Vector<Range> onward_arcs(const Adjacency& graph, bool upwards_only) {
  const Vector<Range> onward(graph.neighbours.size(), graph.allocator);
  std::vector<Row> above(graph.starts.begin(), graph.starts.end());
  std::ranges::transform(graph.neighbours, onward.begin(), [&](Row w) {
    above[w] += upwards_only;  // arcs come in the order of a, as the list of w is
    return Range{above[w], graph.starts[w + 1] - above[w]};
  });
  return onward;
}

/// In fixed point, with as many bits as the largest sum leaves. Sets the rule's unit.
Vector<std::uint64_t> weights_by_degree(const std::vector<Row>& degrees, SimilarityRule& rule,
                                        Allocator allocator) {
  const Row highest = degrees.empty() ? 0 : std::ranges::max(degrees);
  rule.unit = std::ldexp(1.0, static_cast<int>(std::bit_width(highest)) - 62);
  const Vector<std::uint64_t> weights(degrees.size(), allocator);
  // A leaf lies only on paths that return, which are dropped.
  std::ranges::transform(degrees, weights.begin(), [&](Row degree) {
    return std::llround(1 / std::log(std::max(degree, 2U)) / rule.unit);
  });
  return weights;
}

class Similarity final : public GraphAlgorithm {
 public:
  Similarity(const Input& edges, SimilarityMeasure measure, const graph::SimilarityOptions& options,
             ExecutionContext& /*planning*/)
      : GraphAlgorithm(
            std::string(measure == SimilarityMeasure::jaccard ? "Jaccard" : "Adamic-Adar") +
                ", in batches of first vertices",
            edges, options.source, options.target),
        jaccard_(measure == SimilarityMeasure::jaccard),
        mirror_(options.mirror && !options.top_k),
        rule_(rule_of(options)) {
    arrow::FieldVector numbers;
    if (jaccard_)
      numbers = {arrow::field("shared", arrow::int64()), arrow::field("total", arrow::int64())};
    numbers.push_back(arrow::field("score", arrow::float64()));
    declare({"a", "b"}, numbers, options.select);
  }

 private:
  Task begin(ExecutionContext& exec) override {
    const auto timer = exec.time("index", graph().edge_count());
    const Vector<std::uint64_t> weights =
        jaccard_ ? Vector<std::uint64_t>()
                 : weights_by_degree(graph().degrees, rule_, exec.workers().allocator());
    return graph().on_device ? begin_on_device(weights, exec) : begin_on_host(weights, exec);
  }

  Task begin_on_device(const Vector<std::uint64_t>& weights, ExecutionContext& exec) {
    const DeviceGraph::Scored scored = graph().on_device->score(weights, rule_);
    const std::vector<Range> ranges =
        share_out([&](Row v) { return scored.paths[v]; }, 1, [](Backend&) {}, exec);
    return parallel_tasks(
        ranges.size(), [this, &exec, ranges, list = scored.list](std::uint64_t i) {
          arrow::ArrayVector found =
              exec.timed("match", ranges[i].count, [&] { return list(ranges[i]); });
          if (!jaccard_) found[2] = found.back();
          Step step;
          for (int mirrored = 0; mirrored <= mirror_; ++mirrored, std::swap(found[0], found[1]))
            step.next.push_back(task_of(rows(found, exec)));
          return step;
        });
  }

  Task begin_on_host(const Vector<std::uint64_t>& weights, ExecutionContext& exec) {
    const Adjacency& arcs = arcs_ = graph().both_ways(exec.workers());
    const Paths paths{arcs, onward_arcs(arcs, rule_.best == 0), weights, rule_};
    const auto paths_from = [&](Row v) {
      std::uint64_t count = 0;
      for (const Range range : paths.onward.subspan(arcs.starts[v], arcs.degree(v)))
        count += range.count;
      return count;
    };
    const std::vector<Range> ranges = share_out(
        paths_from, 1, [&](Backend& backend) { similarities_ = backend.similarities(paths); },
        exec);
    return parallel_tasks(ranges.size(), [this, &exec, ranges](std::uint64_t i) {
      const Vector<Similar> found =
          exec.timed("match", ranges[i].count, [&] { return similarities_->list(ranges[i]); });
      Step step;
      for (int mirrored = 0; mirrored <= mirror_; ++mirrored) {
        step.next.push_back({[=, this, &exec] {
          return rows(
              found.size(),
              [=, this](int column, std::size_t first, std::size_t count) {
                return make_column(column < 2 ? column ^ mirrored : column,
                                   found.subspan(first, count));
              },
              exec);
        }});
      }
      return step;
    });
  }

  ArrayPtr make_column(int column, std::span<const Similar> pairs) const {
    const kernels::Lists lists = arcs_.lists();
    const std::size_t count = pairs.size();
    if (column == 0) return column_of<Row>(count, [=](std::size_t i) { return pairs[i].a; });
    if (column == 1) return column_of<Row>(count, [=](std::size_t i) { return pairs[i].b; });
    if (jaccard_ && column == 2)
      return column_of<std::int64_t>(count, [=](std::size_t i) { return pairs[i].sum; });
    if (column == 3)
      return column_of<std::int64_t>(
          count, [=](std::size_t i) { return SimilarityRule::union_size(pairs[i], lists); });
    return column_of<double>(
        count, [=, rule = rule_](std::size_t i) { return rule.score(pairs[i], lists); });
  }

  bool jaccard_;
  bool mirror_;
  SimilarityRule rule_;
  Adjacency arcs_;
  std::unique_ptr<Similarities> similarities_;
};

}  // namespace

std::shared_ptr<Rows> graph_within(const Limits& limits, const Input& edges,
                                   SimilarityMeasure measure,
                                   const graph::SimilarityOptions& options,
                                   const Context& context) {
  return result_of<Similarity>(limits, context, options, edges, measure);
}

}  // namespace tenon::detail
