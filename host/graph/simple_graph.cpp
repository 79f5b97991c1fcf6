#include "host/graph/simple_graph.hpp"

#include <numeric>

#include "host/engine/flatten.hpp"
#include "host/engine/gather.hpp"
#include "host/ops/grouping.hpp"
#include "host/ops/ordering.hpp"

namespace tenon::detail {
namespace {

/// The sources' ids, and then the targets'.
ArrayPtr all_ends(const Edges& edges, Run& run) {
  const Columns rows = edges.side.load(edges.side.with_keys(), run, "read");
  edges.require_ids(rows);
  if (2 * rows.rows > run.limits().build_rows) {
    throw Error(ErrorKind::limit, edges.side.label() + " has more than " +
                                      std::to_string(run.limits().build_rows / 2) + " edges");
  }
  TypePtr type = edges.id_type();
  if (arrow::is_string(type->id())) type = arrow::large_utf8();
  arrow::ArrayVector ends = rows.pick(edges.side.keys);
  for (ArrayPtr& ids : ends) ids = cast(plain_values(ids), type);
  return flatten(ends, type, run.workers(), run.limits());
}

/// Returns each end's vertex, and leaves each vertex's id in `ids`.
Vector<Row> number_vertices(ArrayPtr& ids, Backend& backend, Run& run) {
  const auto timer = run.time("encode", ids->length());
  std::optional<KeyEncoder> encoder;
  const Numbering numbers = Numbering::of({ids}, {}, run.workers(), encoder);
  std::vector<Row> holders(numbers.count, no_row);
  for (Row end = 0; end < numbers.groups.size(); ++end) holders[numbers.groups[end]] = end;
  std::erase(holders, no_row);

  const ArrayPtr distinct = gather(ids, {.rows = holders});
  const Vector<Row> order =
      order_rows({}, 1, {distinct}, backend, run.workers()).whole(run.workers());
  const Vector<Row> vertex_of(numbers.count);
  for (Row v = 0; v < order.size(); ++v) vertex_of[numbers.groups[holders[order[v]]]] = v;
  run.workers().for_ranges(numbers.groups.size(), [&](std::size_t begin, std::size_t end) {
    for (Row& number : numbers.groups.subspan(begin, end - begin)) number = vertex_of[number];
  });
  ids = gather(distinct, {.rows = order});
  return numbers.groups;
}

std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace

SimpleGraph SimpleGraph::load(const Edges& edges, Backend& backend, Run& run) {
  ArrayPtr ids = all_ends(edges, run);
  const Vector<Row> from = number_vertices(ids, backend, run);
  const std::size_t input_edges = from.size() / 2;
  const auto vertices = static_cast<Row>(ids->length());

  const auto timer = run.time("group", from.size());
  const Vector<Row> to(from.size());
  std::ranges::rotate_copy(from, from.begin() + input_edges, to.begin());
  const Vector<Row> order =
      order_rows(from, vertices, {std::make_shared<arrow::UInt32Array>(to.size(), to.buffer())},
                 backend, run.workers())
          .whole(run.workers());

  const Vector<Row> starts(vertices + 1);
  const Vector<Row> neighbours(order.size());
  const Vector<std::uint8_t> directions(order.size());
  std::ranges::fill(starts, 0);
  std::size_t arcs = 0;
  std::size_t loop_ends = 0;
  for (std::pair last(no_row, no_row); const Row end : order) {
    const std::pair arc(from[end], to[end]);
    if (arc.first == arc.second) {
      ++loop_ends;
      continue;
    }
    if (std::exchange(last, arc) != arc) {
      ++starts[arc.first];
      neighbours[arcs] = arc.second;
      directions[arcs++] = 0;
    }
    directions[arcs - 1] |= end < input_edges ? forward : reverse;
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Row{0});
  if (arcs < order.size()) {
    run.note("the graph was made simple and undirected: dropped " + counted(loop_ends / 2, "loop") +
             " and " + counted((order.size() - loop_ends - arcs) / 2, "repeated edge"));
  }
  return {ids, {starts, neighbours.slice(0, arcs)}, directions.slice(0, arcs)};
}

UpwardGraph UpwardGraph::of(const Adjacency& graph) {
  const Row vertices = graph.vertices();
  const Vector<Row> originals(vertices);
  const Vector<Row> renumbered(vertices);
  std::vector<Row> next(vertices + 1);  // first for each degree, then for each list
  for (Row v = 0; v < vertices; ++v) ++next[graph.degree(v)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), Row{0});
  for (Row v = 0; v < vertices; ++v) originals[renumbered[v] = next[graph.degree(v)]++] = v;

  const Vector<Row> starts(vertices + 1);
  starts.back() = 0;
  for (Row v = 0; v < vertices; ++v) {
    starts[renumbered[v]] =
        std::ranges::count_if(graph.of(v), [&](Row w) { return renumbered[w] > renumbered[v]; });
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Row{0});
  std::ranges::copy(starts, next.begin());
  // Taking the arcs' ends in rising order leaves each list sorted.
  const Vector<Row> neighbours(starts.back());
  for (Row high = 0; high < vertices; ++high) {
    for (const Row w : graph.of(originals[high])) {
      if (renumbered[w] < high) neighbours[next[renumbered[w]]++] = high;
    }
  }
  return {{starts, neighbours}, originals};
}

}  // namespace tenon::detail
