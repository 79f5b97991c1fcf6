#include "kernels/graph/lists.hpp"

#include "kernels/column/filter.hpp"
#include "kernels/runtime/for_each.cuh"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {
namespace {

constexpr const char* linking = "building a graph";

/// Of the rows with one code, any may win.
struct ClaimCode {
  const Row* codes;
  Row* holders;
  __device__ void operator()(Row row) const { holders[codes[row]] = row; }
};

struct HoldsCode {
  const Row* codes;
  const Row* holders;
  __device__ Truth operator()(Row row) const { return truth_of(holders[codes[row]] == row); }
};

struct NameVertex {
  const Row* codes;
  const Row* holders;
  const Row* order;
  Row* vertices;
  __device__ void operator()(Row v) const { vertices[codes[holders[order[v]]]] = v; }
};

/// A loop's code leaves the vertex past the last, so that the sort puts it at the end.
struct ArcOfEnds {
  const Row* sources;
  const Row* targets;
  Row vertices;

  __device__ std::uint64_t operator()(Row i) const {
    return sources[i] == targets[i] ? ArcCode::of(vertices, 0)
                                    : ArcCode::of_edge(sources[i], targets[i]);
  }
};

struct EitherWay {
  DeviceGraph edges;

  __device__ std::uint64_t operator()(Row i) const {
    const Row a = edges.sources[i / 2];
    const Row b = edges.lists.neighbours[i / 2];
    return i % 2 ? ArcCode::of(b, a) : ArcCode::of(a, b);
  }
};

struct UpwardArc {
  DeviceGraph edges;
  const Row* renumbered;

  __device__ std::uint64_t operator()(Row i) const {
    const Row a = renumbered[edges.sources[i]];
    const Row b = renumbered[edges.lists.neighbours[i]];
    return ArcCode::of(min(a, b), max(a, b));
  }
};

/// The first loop starts a run too, which ends the last edge's.
struct StartsRun {
  const std::uint64_t* arcs;
  __device__ Truth operator()(Row i) const {
    return truth_of(i == 0 || arcs[i] >> 2 != arcs[i - 1] >> 2);
  }
};

struct FindStart {
  const std::uint64_t* arcs;
  const Row* runs;
  Row count;

  __device__ Row operator()(Row v) const {
    return partition_point(Row{0}, count,
                           [&](Row run) { return ArcCode::from(arcs[runs[run]]) < v; });
  }
};

struct MergeRun {
  const std::uint64_t* arcs;
  Row size;
  const Row* runs;
  Row count;
  Row* sources;
  Row* neighbours;
  std::uint8_t* directions;

  __device__ void operator()(Row run) const {
    const std::uint64_t first = arcs[runs[run]];
    sources[run] = ArcCode::from(first);
    neighbours[run] = ArcCode::to(first);
    directions[run] = (first | arcs[(run + 1 < count ? runs[run + 1] : size) - 1]) & 3;
  }
};

struct CountEnds {
  DeviceGraph edges;
  Row* degrees;

  __device__ void operator()(Row edge) const {
    atomicAdd(degrees + edges.sources[edge], 1);
    atomicAdd(degrees + edges.lists.neighbours[edge], 1);
  }
};

struct GoOn {
  DeviceGraph graph;
  bool upwards_only;
  unsigned long long* paths;

  __device__ Range operator()(Row arc) const {
    const Row a = graph.sources[arc];
    const Row w = graph.lists.neighbours[arc];
    const Row first = upwards_only ? graph.lists.seek(w, a + 1) : graph.lists.starts[w];
    const Range onward{first, graph.lists.starts[w + 1] - first};
    atomicAdd(paths + a, onward.count);
    return onward;
  }
};

/// Sorts the arcs, and merges repeats.
template <class ArcAt>
SimpleEdges link(Row size, const ArcAt& arc_at, Row vertices, Queue queue) {
  const DeviceArray<std::uint64_t> arcs =
      sort_bits(tabulate<std::uint64_t>(linking, size, arc_at, queue), 0,
                bits_of(ArcCode::of(vertices, 0)), queue)
          .codes;
  const RowList runs = rows_where(
      tabulate<Truth>(linking, size, StartsRun{arcs.data()}, queue).span(), Truth::yes, queue);
  DeviceArray<Row> starts = tabulate<Row>(
      linking, vertices + 1, FindStart{arcs.data(), runs.rows.data(), runs.count}, queue);
  const Row count = read_back(starts.data() + vertices, queue);
  SimpleEdges linked{{std::move(starts), {count, queue}, {count, queue}}, {count, queue}, size};
  for_each(linking, count,
           MergeRun{arcs.data(), size, runs.rows.data(), runs.count, linked.lists.sources.data(),
                    linked.lists.neighbours.data(), linked.directions.data()},
           queue);
  if (count < runs.count) linked.given = read_back(runs.rows.data() + count, queue);
  queue.wait();
  return linked;
}

}  // namespace

RowList one_row_for_each(std::span<const Row> codes, Row domain, Queue queue) {
  const DeviceArray<Row> holders(domain, queue);
  for_each(linking, codes.size(), ClaimCode{codes.data(), holders.data()}, queue);
  const Truths holds =
      tabulate<Truth>(linking, codes.size(), HoldsCode{codes.data(), holders.data()}, queue);
  return rows_where(holds.span(), Truth::yes, queue);
}

DeviceArray<Row> number_vertices(std::span<const Row> codes, Row domain, const Row* holders,
                                 std::span<const Row> order, Queue queue) {
  const DeviceArray<Row> vertices(domain, queue);
  for_each(linking, order.size(), NameVertex{codes.data(), holders, order.data(), vertices.data()},
           queue);
  DeviceArray<Row> ends = permuted(linking, vertices.data(), codes, queue);
  queue.wait();
  return ends;
}

SimpleEdges link_ends(std::span<const Row> ends, Row vertices, Queue queue) {
  const auto edges = static_cast<Row>(ends.size() / 2);
  return link(edges, ArcOfEnds{ends.data(), ends.data() + edges, vertices}, vertices, queue);
}

DeviceArray<Row> count_degrees(const DeviceLists& edges, Queue queue) {
  DeviceArray<Row> degrees(edges.vertices(), queue);
  degrees.fill_bytes(0);
  for_each(linking, edges.sources.size(), CountEnds{edges.view(), degrees.data()}, queue);
  queue.wait();
  return degrees;
}

DeviceLists both_ways(const DeviceLists& edges, Queue queue) {
  return link(2 * edges.sources.size(), EitherWay{edges.view()}, edges.vertices(), queue).lists;
}

UpwardLists lead_upwards(const DeviceLists& edges, Queue queue) {
  const Row vertices = edges.vertices();
  DeviceArray<Row> originals =
      sort_bits(count_degrees(edges, queue), 0, bits_of(vertices), queue).rows;
  const DeviceArray<Row> renumbered(vertices, queue);
  for_each(linking, vertices, Invert{originals.data(), renumbered.data()}, queue);
  return {
      link(edges.sources.size(), UpwardArc{edges.view(), renumbered.data()}, vertices, queue).lists,
      std::move(originals)};
}

OnwardArcs find_onward_arcs(const DeviceLists& graph, bool upwards_only, Queue queue) {
  OnwardArcs onward{{}, {graph.vertices(), queue}};
  onward.paths.fill_bytes(0);
  onward.ranges = tabulate<Range>(linking, graph.sources.size(),
                                  GoOn{graph.view(), upwards_only, onward.paths.data()}, queue);
  queue.wait();
  return onward;
}

}  // namespace tenon::kernels
