// Jaccard on a skewed graph and triangle listing on a uniform one, each in every way to pair up a
// vertex's neighbours, and by the algorithm that is made for it.
#include <map>
#include <random>
#include <set>

#include "bench/tables.hpp"
#include "bench/workload.hpp"
#include "tenon/tenon.hpp"

namespace tenon::bench {
namespace {

using TablePtr = std::shared_ptr<arrow::Table>;
/// From arcs k -> t, the rows (k, a, b) where a < b are neighbours of k.
using Wedges = std::function<std::shared_ptr<Rows>(const TablePtr&, const Context&)>;

struct TestGraph {
  std::vector<std::set<std::int64_t>> near;

  /// R-MAT: at each bit, the two ends fall in one of four quadrants.
  TestGraph(std::int64_t edges, const std::vector<double>& quadrants)
      : near(std::bit_ceil<std::size_t>(edges / 16)) {
    std::mt19937_64 random(1);
    std::discrete_distribution<int> quadrant(quadrants.begin(), quadrants.end());
    while (edges-- > 0) {
      std::int64_t a = 0;
      std::int64_t b = 0;
      for (std::size_t bit = 1; bit < near.size(); bit *= 2) {
        const int pick = quadrant(random);
        a = 2 * a + pick / 2;
        b = 2 * b + pick % 2;
      }
      if (a == b) continue;
      near[a].insert(b);
      near[b].insert(a);
    }
  }

  TablePtr arcs(bool both_ways) const {
    std::vector<std::int64_t> from;
    std::vector<std::int64_t> to;
    for (std::int64_t a = 0; a < std::ssize(near); ++a) {
      to.insert(to.end(), both_ways ? near[a].begin() : near[a].upper_bound(a), near[a].end());
      from.resize(to.size(), a);
    }
    return table_of(std::move(from), std::move(to));
  }
};

Wedges by_cross_group(Hint hint) {
  return [hint](const TablePtr& arcs, const Context& context) {
    return cross_group(
        arcs, {.on = {"k"}, .hint = hint, .select = {"k", {"a", "t_a"}, {"b", "t_b"}}}, context);
  };
}

std::shared_ptr<Rows> by_self_join(const TablePtr& arcs, const Context& context) {
  const auto rising = [](udf::Setup& s) {
    return [a = s.left["t"].as<std::int64_t>(),
            b = s.right["t"].as<std::int64_t>()](udf::Pair pair) { return pair[a] < pair[b]; };
  };
  return join(arcs, arcs,
              {.on = {"k"}, .select = {"k", {"a", "t"}, {"b", "t_right"}}, .where = rising},
              context);
}

std::shared_ptr<Rows> by_group_loop(const TablePtr& arcs, const Context& context) {
  const auto loops = UdjFunction::of([](udf::Setup& s) {
    s.copy(s.left["k"]);
    s.copy("a", s.left["t"]);
    s.copy("b", s.right["t"]);
    return [](udf::Key, udf::Group group, udf::Group, udf::Out& out) {
      for (std::size_t a = 0; a < group.size(); ++a) {
        for (std::size_t b = a + 1; b < group.size(); ++b) out.emit(a, b);
      }
    };
  });
  return udj(arcs, arcs, loops, {.on = {"k"}}, context);
}

template <class Visit>
void for_rows(Rows& rows, const std::array<const char*, 3>& names, Visit visit) {
  for (const auto& next : rows) {
    const auto batch = next.ValueOrDie();
    const auto column = [&](int i) {
      return batch->GetColumnByName(names[i])->data()->template GetValues<std::int64_t>(1);
    };
    const std::array values = {column(0), column(1), column(2)};
    for (std::int64_t i = 0; i < batch->num_rows(); ++i)
      visit(values[0][i], values[1][i], values[2][i]);
  }
}

/// The score follows from `shared` and the degrees, so the answer is over (pair, shared).
bool time_jaccard(std::int64_t edges, const Wedges& wedges, const Context& context,
                  benchmark::State& state) {
  const TestGraph graph(edges, {57, 19, 19, 5});
  const std::size_t n = graph.near.size();
  const auto summed = [&](const auto& fill) {
    std::vector<std::uint32_t> shared(n * n);
    fill([&](std::int64_t, std::int64_t a, std::int64_t b) { ++shared[a * n + b]; });
    Answer answer;
    for (std::size_t pair = 0; pair < shared.size(); ++pair) {
      if (shared[pair]) answer.add(pair, shared[pair]);
    }
    return answer;
  };
  const Answer wanted = summed([&](auto add_wedge) {
    for (const auto& near : graph.near) {
      for (auto a = near.begin(); a != near.end(); ++a) {
        for (auto b = std::next(a); b != near.end(); ++b) add_wedge(0, *a, *b);
      }
    }
  });
  const TablePtr arcs = graph.arcs(bool(wedges));
  Answer found;
  while (state.KeepRunning()) {
    if (wedges) {
      found = summed(
          [&](auto add_wedge) { for_rows(*wedges(arcs, context), {"k", "a", "b"}, add_wedge); });
      continue;
    }
    found = {};
    for_rows(
        *graph::jaccard(arcs, {}, context), {"a", "b", "shared"},
        [&](std::int64_t a, std::int64_t b, std::int64_t shared) { found.add(a * n + b, shared); });
  }
  return found == wanted;
}

bool time_triangles(std::int64_t edges, const Wedges& wedges, const Context& context,
                    benchmark::State& state) {
  const TestGraph graph(edges, {1, 1, 1, 1});
  Answer wanted;
  for (std::int64_t a = 0; a < std::ssize(graph.near); ++a) {
    for (auto b = graph.near[a].upper_bound(a); b != graph.near[a].end(); ++b) {
      for (auto c = std::next(b); c != graph.near[a].end(); ++c) {
        if (graph.near[*b].contains(*c)) wanted.add(a, *b << 32 | *c);
      }
    }
  }
  const TablePtr arcs = graph.arcs(false);
  const JoinOptions closing{.on = {{"a", "k"}, {"b", "t"}},
                            .how = How::semi,
                            .select = {{"a", "k"}, {"b", "a"}, {"c", "b"}}};
  Answer found;
  while (state.KeepRunning()) {
    found = {};
    const auto rows = wedges ? join(wedges(arcs, context), arcs, closing, context)
                             : graph::triangles(arcs, {}, context);
    for_rows(*rows, {"a", "b", "c"},
             [&](std::int64_t a, std::int64_t b, std::int64_t c) { found.add(a, b << 32 | c); });
  }
  return found == wanted;
}

}  // namespace

void add_graphs(Device device, std::int64_t rows) {
  const std::map<std::string, Wedges> ways = {
      {"cross_group:auto", by_cross_group(Hint::automatic)},
      {"cross_group:skewed", by_cross_group(Hint::skewed)},
      {"cross_group:uniform", by_cross_group(Hint::uniform)},
      {"group_loop", by_group_loop},
      {"self_join", by_self_join},
      {"specialised", nullptr}};
  const std::string group = device == Device::cpu ? "cpu/graph/" : "gpu/host/graph/";
  const Context context{.device = device};
  const std::int64_t skewed_edges = std::clamp<std::int64_t>(rows / 80, 200, 1 << 18);
  for (const auto& [name, way] : ways)
    add(std::string(group).append("jaccard/").append(name),
        std::bind_front(time_jaccard, skewed_edges, way, context))
        ->UseRealTime();
  for (const auto& [name, way] : ways)
    add(std::string(group).append("triangles/").append(name),
        std::bind_front(time_triangles, rows / 10, way, context))
        ->UseRealTime();
}

}  // namespace tenon::bench
