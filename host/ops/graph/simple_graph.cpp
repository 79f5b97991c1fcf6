#include "host/ops/graph/simple_graph.hpp"

#include <numeric>

#include "host/base/counts.hpp"
#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/keys/partitioner.hpp"
#include "host/ops/common/device_side.hpp"
#include "host/ops/common/grouping.hpp"
#include "host/ops/common/ordering.hpp"

namespace tenon::detail {
namespace {

using kernels::ArcCode;

/// The type in which all the ends fit one array.
TypePtr type_of_ends(const Edges& edges) {
  constexpr std::int64_t most_edges = (1 << 30) - 1;
  if (edges.side.source->extent({}).rows > most_edges)
    throw Error(ErrorKind::limit, edges.side.label() + " has 2^30 edges or more");
  const TypePtr type = edges.id_type();
  return arrow::is_string(type->id()) ? arrow::large_utf8() : type;
}

/// The sources' ids, and then the targets'.
ArrayPtr all_ends(const Edges& edges, ExecutionContext& exec) {
  const TypePtr type = type_of_ends(edges);
  const Allocator allocator = exec.workers().allocator();
  MemoryReservation unbounded;
  const Columns rows = edges.side.load(edges.side.with_keys(), unbounded, exec);
  edges.require_ids(rows);
  arrow::ArrayVector ends = rows.pick(edges.side.keys);
  for (ArrayPtr& ids : ends) ids = cast(plain_values(ids, allocator), type, allocator);
  return flatten(ends, type, exec.workers(), exec.limits());
}

/// Returns each end's vertex, and leaves each vertex's id in `ids`.
Vector<Row> number_vertices(ArrayPtr& ids, ExecutionContext& exec) {
  const auto timer = exec.time("encode", ids->length());
  std::optional<KeyEncoder> encoder;
  const Numbering numbers = Numbering::of({ids}, {}, exec.workers(), encoder);
  std::vector<Row> holders(numbers.count, no_row);
  for (Row end = 0; end < numbers.groups.size(); ++end) holders[numbers.groups[end]] = end;
  std::erase(holders, no_row);

  const ArrayPtr distinct = gather(ids, {.rows = holders}, exec.workers().allocator());
  const Vector<Row> order =
      order_rows({}, 1, {distinct}, *cpu_backend(exec.limits()), exec.workers())
          .whole(exec.workers());
  const Vector<Row> vertex_of(numbers.count, exec.workers().allocator());
  for (Row v = 0; v < order.size(); ++v) vertex_of[numbers.groups[holders[order[v]]]] = v;
  exec.workers().for_ranges(numbers.groups.size(), [&](std::size_t begin, std::size_t end) {
    for (Row& number : numbers.groups.subspan(begin, end - begin)) number = vertex_of[number];
  });
  ids = gather(distinct, {.rows = order}, exec.workers().allocator());
  return numbers.groups;
}

template <class End>
std::size_t sort_by_end(std::span<const std::uint64_t> arcs, std::uint64_t* sorted, Row vertices,
                        End end, const Workers& workers) {
  Partitioner partitioner(arcs, vertices, end, workers);
  partitioner.scatter(
      [sorted](std::size_t, Row place, std::uint64_t code, Row) { sorted[place] = code; });
  return partitioner.starts().back();
}

struct Linked {
  Adjacency lists;
  Vector<std::uint8_t> directions;
  std::size_t given;
};

/// Two counting sorts put the arcs in order, and repeats then merge. `no_code` is left out.
Linked link(const Vector<std::uint64_t>& arcs, Row vertices, const Workers& workers) {
  const Vector<std::uint64_t> spare(arcs.size(), workers.allocator());
  const std::size_t given = sort_by_end(
      arcs, spare.data(), vertices, [](std::uint64_t arc) { return ArcCode::to(arc); }, workers);
  sort_by_end(
      spare.first(given), arcs.data(), vertices,
      [](std::uint64_t arc) { return ArcCode::from(arc); }, workers);

  const Vector<Row> starts(vertices + 1, workers.allocator());
  const Vector<Row> neighbours(given, workers.allocator());
  const Vector<std::uint8_t> directions(given, workers.allocator());
  std::ranges::fill(starts, 0);
  Row count = 0;
  for (std::uint64_t merged = no_code; const std::uint64_t arc : arcs.first(given)) {
    const bool is_new = arc >> 2 != merged >> 2;
    merged = arc | (merged & (std::uint64_t{is_new} - 1));
    count += is_new;
    neighbours[count - 1] = ArcCode::to(arc);
    directions[count - 1] = merged & 3;
    starts[ArcCode::from(arc) + 1] = count;
  }
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin(), std::ranges::max);
  return {
      {starts, neighbours.slice(0, count), workers.allocator()}, directions.slice(0, count), given};
}

/// Calls `visit(edge, from, to)`, side by side.
template <class Visit>
void for_edges(const Adjacency& edges, const Workers& workers, Visit visit) {
  workers.for_ranges(edges.neighbours.size(), [&](Row edge, Row end) {
    for (Row from = std::ranges::upper_bound(edges.starts, edge) - edges.starts.begin() - 1;
         edge < end; ++from) {
      for (const Row stop = std::min(end, edges.starts[from + 1]); edge < stop; ++edge)
        visit(edge, from, edges.neighbours[edge]);
    }
  });
}

void note_dropped(std::size_t all, std::size_t without_loops, std::size_t kept,
                  ExecutionContext& exec) {
  if (kept == all) return;
  exec.profile().note("the graph was made simple and undirected: dropped " +
                      counted(all - without_loops, "loop") + " and " +
                      counted(without_loops - kept, "repeated edge"));
}

}  // namespace

SimpleGraph SimpleGraph::load(const Edges& input, ExecutionContext& exec) {
  ArrayPtr ids = all_ends(input, exec);
  const Vector<Row> ends = number_vertices(ids, exec);
  const Vector<std::uint64_t> arcs(ends.size() / 2, exec.workers().allocator());
  const auto timer = exec.time("group", arcs.size());
  exec.workers().for_ranges(arcs.size(), [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const Row a = ends[i];
      const Row b = ends[arcs.size() + i];
      arcs[i] = ArcCode::of_edge(a, b) | -std::uint64_t{a == b};
    }
  });
  const auto [lists, directions, given] = link(arcs, ids->length(), exec.workers());
  note_dropped(arcs.size(), given, directions.size(), exec);
  std::vector<Row> degrees(lists.vertices());
  for (Row v = 0; v < lists.vertices(); ++v) degrees[v] = lists.degree(v);
  for (const Row v : lists.neighbours) ++degrees[v];
  return {ids, lists, directions, std::move(degrees)};
}

SimpleGraph SimpleGraph::load_on_device(const Edges& input, MemoryReservation& reservation,
                                        const TableBackend& tables, ExecutionContext& exec) {
  const TypePtr type = type_of_ends(input);
  const Side& side = input.side;
  const Columns rows = detail::load_on_device(side, side.with_keys(), reservation, tables, exec);
  input.require_ids(rows, &tables);
  const auto timer = exec.time("group", rows.rows);
  arrow::ArrayVector ends = rows.pick(side.keys);
  const bool are_alike =
      ends[0]->type()->Equals(ends[1]->type()) && ends[0]->type()->Equals(input.id_type());
  for (ArrayPtr& ids : ends) {
    if (!are_alike) ids = cast(plain_values(to_host(ids)), type);
  }
  const std::shared_ptr<DeviceGraph> graph = tables.graph(
      tables.flatten(ends, ends[0]->type()),
      [&](const ArrayPtr& ids) { return device_sort_keys({ids}, tables, exec.workers())[0]; });
  note_dropped(rows.rows, graph->given, graph->edges, exec);
  return {graph->ids, {}, {}, std::move(graph->degrees), graph};
}

Adjacency SimpleGraph::both_ways(const Workers& workers) const {
  const Vector<std::uint64_t> arcs(2 * edges.neighbours.size(), workers.allocator());
  for_edges(edges, workers, [&](std::size_t edge, Row a, Row b) {
    arcs[2 * edge] = ArcCode::of(a, b);
    arcs[2 * edge + 1] = ArcCode::of(b, a);
  });
  return link(arcs, vertices(), workers).lists;
}

UpwardGraph SimpleGraph::upward(const Workers& workers) const {
  const Vector<Row> originals(vertices(), workers.allocator());
  const Vector<Row> renumbered(vertices(), workers.allocator());
  Partitioner(std::span(degrees), vertices(), std::identity{}, workers)
      .scatter([&](std::size_t, Row place, Row, Row v) { originals[renumbered[v] = place] = v; });
  const Vector<std::uint64_t> arcs(edges.neighbours.size(), workers.allocator());
  for_edges(edges, workers, [&](Row edge, Row a, Row b) {
    arcs[edge] = std::min(ArcCode::of(renumbered[a], renumbered[b]),
                          ArcCode::of(renumbered[b], renumbered[a]));
  });
  return {link(arcs, vertices(), workers).lists, originals};
}

}  // namespace tenon::detail
