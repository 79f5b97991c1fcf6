#include "host/gpu/graph.hpp"

#include "kernels/cross.hpp"
#include "kernels/graph.hpp"

namespace tenon::detail {
namespace {

using kernels::DeviceArray;

class HeldPairs {
 public:
  HeldPairs(const PairSpace& space, Lane& lane)
      : groups_(lane.upload(space.groups())), pairs_{space.table(), space.census(), space.hint()} {
    pairs_.table.groups = groups_.data();
  }
  const kernels::DevicePairs* operator->() const { return &pairs_; }

 private:
  DeviceArray<kernels::PairGroup> groups_;
  kernels::DevicePairs pairs_;
};

class HeldGraph {
 public:
  HeldGraph(const Adjacency& graph, Lane& lane)
      : starts_(lane.upload(graph.starts)), neighbours_(lane.upload(graph.neighbours)) {
    const Vector<Row> sources(graph.neighbours.size());
    for (Row v = 0; v < graph.vertices(); ++v)
      std::fill_n(sources.begin() + graph.starts[v], graph.degree(v), v);
    sources_ = lane.upload(sources);
  }
  kernels::DeviceGraph view() const {
    return {{starts_.data(), neighbours_.data()}, sources_.data()};
  }

 private:
  DeviceArray<Row> starts_;
  DeviceArray<Row> neighbours_;
  DeviceArray<Row> sources_;
};

class GpuCross final : public Ranges {
 public:
  GpuCross(std::span<const Row> order, const PairSpace& space, Lane& lane, Lanes& lanes)
      : order_(lane.upload(order)), pairs_(space, lane), lanes_(lanes) {
    lane.queue().wait();
  }

  std::uint64_t pairs() const override { return pairs_->census.pairs; }

  Pairs expand(std::uint64_t first, std::size_t count) const override {
    const Pairs pairs{Vector<Row>(count), Vector<Row>(count)};
    lanes_.lease()->fetch_pairs(
        pairs.probe, pairs.build,
        [&](std::size_t done, std::size_t length, Row* a, Row* b, kernels::Queue queue) {
          write_pairs(pairs_->launch(first + done, length), order_.data(), a, b, queue);
        });
    return pairs;
  }

 private:
  DeviceArray<Row> order_;
  HeldPairs pairs_;
  Lanes& lanes_;
};

class GpuTriangles final : public Triangles {
 public:
  GpuTriangles(const Adjacency& upward, Lane& lane, Lanes& lanes)
      : starts_(upward.starts),
        space_(
            upward.vertices(), [&](Row v) { return upward.degree(v); }, Pairing::distinct,
            Hint::automatic),
        wedges_(space_, lane),
        graph_(upward, lane),
        tallies_(upward.vertices(), lane.queue()),
        lanes_(lanes) {
    tallies_.fill_bytes(0);
    lane.queue().wait();
  }

  std::uint64_t count(Range vertices) override {
    const auto lane = lanes_.lease();
    return close_wedges(wedges_of(vertices), graph_.view(), {}, lane->queue());
  }

  Vector<Triangle> list(Range vertices) override {
    const auto lane = lanes_.lease();
    const kernels::CrossLaunch wedges = wedges_of(vertices);
    const DeviceArray<Triangle> found(wedges.count, lane->queue());
    return lane->download(found.span().first(
        close_wedges(wedges, graph_.view(), {.list = found.data()}, lane->queue())));
  }

  void tally(Range vertices) override {
    const auto lane = lanes_.lease();
    close_wedges(wedges_of(vertices), graph_.view(), {.tallies = tallies_.data()}, lane->queue());
  }

  Vector<std::uint64_t> tallies() override {
    return lanes_.lease()->download(
        std::span(reinterpret_cast<std::uint64_t*>(tallies_.data()), tallies_.size()));
  }

 private:
  kernels::CrossLaunch wedges_of(Range vertices) const {
    const std::uint64_t first = space_.first_pair_from(starts_[vertices.first]);
    const std::uint64_t end = space_.first_pair_from(starts_[vertices.first + vertices.count]);
    return wedges_->launch(first, end - first);
  }

  Vector<Row> starts_;
  PairSpace space_;
  HeldPairs wedges_;
  HeldGraph graph_;
  DeviceArray<unsigned long long> tallies_;
  Lanes& lanes_;
};

class GpuSimilarities final : public Similarities {
 public:
  GpuSimilarities(const Paths& paths, Lane& lane, Lanes& lanes)
      : starts_(paths.graph.starts),
        rule_(paths.rule),
        graph_(paths.graph, lane),
        onward_(lane.upload(paths.onward)),
        weights_(lane.upload(paths.weights)),
        lanes_(lanes) {
    lane.queue().wait();
  }

  Vector<Similar> list(Range vertices) override {
    const auto lane = lanes_.lease();
    const Row first_arc = starts_[vertices.first];
    const Row arcs = starts_[vertices.first + vertices.count] - first_arc;
    const kernels::SimilarList found = score_pairs(
        graph_.view(), starts_.size() - 1, weights_.data(),
        {vertices.first, vertices.count, first_arc, onward_.span().subspan(first_arc, arcs)}, rule_,
        lane->queue());
    return lane->download(found.pairs.span().first(found.count));
  }

 private:
  Vector<Row> starts_;
  SimilarityRule rule_;
  HeldGraph graph_;
  DeviceArray<Range> onward_;
  DeviceArray<std::uint64_t> weights_;
  Lanes& lanes_;
};

}  // namespace

std::unique_ptr<Ranges> gpu_cross(std::span<const Row> order, const PairSpace& space,
                                  Lanes& lanes) {
  return std::make_unique<GpuCross>(order, space, *lanes.lease(), lanes);
}

std::unique_ptr<Triangles> gpu_triangles(const Adjacency& upward, Lanes& lanes) {
  return std::make_unique<GpuTriangles>(upward, *lanes.lease(), lanes);
}

std::unique_ptr<Similarities> gpu_similarities(const Paths& paths, Lanes& lanes) {
  return std::make_unique<GpuSimilarities>(paths, *lanes.lease(), lanes);
}

}  // namespace tenon::detail
