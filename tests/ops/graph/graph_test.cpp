// The graph algorithms, against set arithmetic.
#include <cmath>
#include <map>
#include <set>

#include "host/ops/graph/api.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using detail::SimilarityMeasure;
using testing::ElementsAre;
using Id = std::int64_t;
using Numbers = std::vector<std::vector<double>>;

/// Sorted, with -1 for null.
Numbers numbers(const std::shared_ptr<Rows>& result) {
  const Table rows = unwrap(result->to_table()->CombineChunks());
  Numbers all(rows->num_rows());
  for (int column = 0; column < rows->num_columns() && !all.empty(); ++column) {
    const arrow::DoubleArray values(
        detail::cast(rows->column(column)->chunk(0), arrow::float64())->data());
    for (std::int64_t row = 0; row < values.length(); ++row)
      all[row].push_back(values[row].value_or(-1));
  }
  std::ranges::sort(all);
  return all;
}

template <class... Values>
std::vector<double> row_of(Values... values) {
  return {static_cast<double>(values)...};
}

class OnAGraph : public OnEachBackend {
 protected:
  OnAGraph() {
    std::mt19937_64 random(1);
    Keys from = {999};  // it has only a loop
    Keys to = {999};
    for (int edge = 0; edge < 300; ++edge) {
      for (Keys* ends : {&from, &to})
        ends->emplace_back(static_cast<Id>(random() % (1 + random() % 70)) * 7 - 100);
      const auto [a, b] = *arcs.emplace(from.back().value_or(0), to.back().value_or(0)).first;
      if (a == b) continue;
      near[a].insert(b);
      near[b].insert(a);
    }
    edges = chopped(table({{"from", array_of(from)}, {"to", array_of(to)}}), random);
  }

  template <class... Options>
  static std::shared_ptr<Rows> run(const Input& input, const Options&... options) {
    return detail::graph_within(tiny_limits(), placed(input), options..., context());
  }

  std::vector<Id> common(Id a, Id b) {
    std::vector<Id> both;
    std::ranges::set_intersection(near[a], near[b], std::back_inserter(both));
    return both;
  }

  /// For a != b.
  Numbers jaccard_both_ways() {
    Numbers all;
    for (const auto& [a, of_a] : near) {
      for (const auto& [b, of_b] : near) {
        const auto shared = static_cast<double>(common(a, b).size());
        const double total = static_cast<double>(of_a.size() + of_b.size()) - shared;
        if (a != b && shared > 0) all.push_back(row_of(a, b, shared, total, shared / total));
      }
    }
    return all;
  }

  Table edges;
  std::set<std::pair<Id, Id>> arcs;
  std::map<Id, std::set<Id>> near;
};

TENON_WITH_DEVICE_TABLES_TOO(Graphs, OnAGraph);

TEST_P(Graphs, Triangles) {
  const auto bits = [&](Id a, Id b) { return 2 * arcs.count({a, b}) + arcs.count({b, a}); };
  Numbers wanted;
  for (const auto& [a, of_a] : near) {
    for (const Id b : of_a) {
      for (const Id c : common(a, b)) {
        if (a < b && b < c)
          wanted.push_back(row_of(a, b, c, bits(a, b) << 4 | bits(a, c) << 2 | bits(b, c)));
      }
    }
  }
  ASSERT_GT(wanted.size(), 100);
  EXPECT_EQ(numbers(run(edges, graph::TriangleOptions{.directed = true})), wanted);
  EXPECT_EQ(run(edges, graph::TriangleOptions{})->count(), wanted.size());
}

TEST_P(Graphs, Clustering) {
  Numbers wanted;
  double closed = 0;
  double triplets = 0;
  for (const auto& [a, of_a] : near) {
    double own = 0;
    for (const Id b : of_a) own += static_cast<double>(common(a, b).size()) / 2;
    const double possible = static_cast<double>(of_a.size() * (of_a.size() - 1)) / 2;
    wanted.push_back(row_of(a, of_a.size(), own, possible > 0 ? own / possible : -1));
    closed += own;
    triplets += possible;
  }
  EXPECT_EQ(numbers(run(edges, graph::ClusteringOptions{})), wanted);
  EXPECT_EQ(run(edges, graph::ClusteringOptions{})->count(), wanted.size());
  EXPECT_THAT(numbers(run(edges, graph::ClusteringOptions{.global = true})),
              ElementsAre(row_of(triplets, closed / 3, closed / triplets)));
}

TEST_P(Graphs, ExcludedEdgesAreLeftOutBeforeTheBest) {
  const Table kite = table({{"a", ints("[1, 2, 3, 3]")}, {"b", ints("[2, 3, 1, 4]")}});
  const auto pairs = [&](std::optional<std::uint32_t> top_k) {
    return numbers(
        run(kite, SimilarityMeasure::jaccard,
            graph::SimilarityOptions{.top_k = top_k, .select = {"a", "b"}, .exclude_edges = true}));
  };
  EXPECT_THAT(pairs({}), ElementsAre(row_of(1, 4), row_of(2, 4)));
  EXPECT_THAT(pairs(1), ElementsAre(row_of(1, 4), row_of(2, 4), row_of(4, 1)));
}

TEST_P(Graphs, Jaccard) {
  const auto jaccard = [&](const graph::SimilarityOptions& options) {
    return numbers(run(edges, SimilarityMeasure::jaccard, options));
  };
  Numbers wanted = jaccard_both_ways();
  EXPECT_EQ(jaccard({.mirror = true}), wanted);
  std::erase_if(wanted, [](const auto& row) { return row[4] < 0.125 || row[4] > 0.25; });

  Numbers best;
  for (const auto& row : wanted) {
    const auto beats = [&](const auto& other) {
      return other[0] == row[0] && std::pair(-other[4], other[1]) < std::pair(-row[4], row[1]);
    };
    if (std::ranges::count_if(wanted, beats) < 3) best.push_back(row);
  }
  EXPECT_EQ(jaccard({.min_score = 0.125, .max_score = 0.25, .top_k = 3}), best);
  std::erase_if(wanted, [](const auto& row) { return row[0] > row[1]; });
  EXPECT_EQ(jaccard({.min_score = 0.125, .max_score = 0.25}), wanted);
  EXPECT_EQ(run(edges, SimilarityMeasure::jaccard, graph::SimilarityOptions{})->count(),
            jaccard_both_ways().size() / 2);
}

TEST_P(Graphs, AdamicAdarIsTheSameOnEveryDevice) {
  const Numbers found =
      numbers(run(edges, SimilarityMeasure::adamic_adar, graph::SimilarityOptions{}));
  ASSERT_EQ(found.size(), jaccard_both_ways().size() / 2);
  for (const auto& row : found) {
    double score = 0;
    for (const Id w : common(std::lround(row[0]), std::lround(row[1])))
      score += 1 / std::log(near[w].size());
    ASSERT_NEAR(row[2], score, 1e-13);
  }
  EXPECT_EQ(found, numbers(graph::adamic_adar(edges, {}, {.device = Device::cpu})));
  EXPECT_EQ(
      numbers(run(edges, SimilarityMeasure::adamic_adar, graph::SimilarityOptions{.top_k = 2})),
      numbers(graph::adamic_adar(edges, {.top_k = 2}, {.device = Device::cpu})));
}

TEST_P(Graphs, TakeTextAndMixedIdsAndSayWhatWasDropped) {
  const Table named =
      table({{"s", dictionary(arrow::utf8(), "[0, 1, 2, 2, 0]", R"(["b", "a10", "a9"])")},
             {"t", strings(R"(["a10", "a9", "b", "a9", "a9"])")}});
  const auto result = run(named, graph::TriangleOptions{});
  EXPECT_EQ(shown(result->to_table()), "a=a10 b=a9 c=b");
  EXPECT_THAT(result->stats().notes, ElementsAre(testing::HasSubstr("1 loop and 1 repeated edge")));

  const Table mixed =
      table({{"w", ints("[0, 0, 0]")},
             {"s", array(arrow::int8(), "[-1, 1, -1]")},
             {"t", array(arrow::uint64(), "[1, 18446744073709551615, 18446744073709551615]")}});
  EXPECT_EQ(shown(run(mixed, graph::TriangleOptions{.source = "s", .target = "t"})->to_table()),
            "a=-1 b=1 c=18446744073709551615");
  EXPECT_EQ(shown(run(named->Slice(0, 0), graph::ClusteringOptions{.global = true})->to_table()),
            "triplets=0 triangles=0 coefficient=null");
  EXPECT_EQ(
      run(named->Slice(3, 1), SimilarityMeasure::jaccard, graph::SimilarityOptions{})->count(), 0);
}

TEST_P(Graphs, RefuseWhatIsNoGraph) {
  const auto count = [](const NamedArrays& columns) {
    return [=] { run(table(columns), graph::TriangleOptions{})->count(); };
  };
  EXPECT_THAT(count({{"s", ints("[1]")}}), fails(ErrorKind::wrong_call, "two"));
  EXPECT_THAT(count({{"s", ints("[1]")}, {"t", strings(R"(["1"])")}}),
              fails(ErrorKind::wrong_call, "int64", "string"));
  EXPECT_THAT(count({{"s", ints("[1, 2]")}, {"t", ints("[2, null]")}}),
              fails(ErrorKind::bad_data, "'t'", "null"));
  EXPECT_THAT([&] { graph::jaccard(edges, {.min_score = 1, .max_score = 0}); },
              fails(ErrorKind::wrong_call, "`min_score`"));
}

TEST_P(Graphs, AHubCostsNoSquare) {
  const std::size_t degree = GetParam() == Device::cpu ? 100'000 : 3000;
  Keys from(degree, -1);
  Keys to;
  for (const Id leaf : consecutive(0, degree)) to.emplace_back(leaf);
  from.emplace_back(1);
  to.emplace_back(2);
  const Table star = table({{"s", array_of(from)}, {"t", array_of(to)}});
  EXPECT_EQ(shown(graph::triangles(star, {}, context())->to_table()), "a=-1 b=1 c=2");
  EXPECT_EQ(run(star, SimilarityMeasure::jaccard, graph::SimilarityOptions{.limit = 10})
                ->to_table()
                ->num_rows(),
            10);
}

TEST_P(Graphs, Projections) {
  const Table wrote = table({{"author", ints("[1, 2, 1, 3]")},
                             {"paper", strings(R"(["p", "p", "p", "q"])")},
                             {"name", ints("[10, 20, 30, 40]")}});
  EXPECT_THAT(lines(run(wrote, graph::ProjectOptions{})->to_table()),
              ElementsAre("a=1 b=2 name_a=10 name_b=20", "a=1 b=2 name_a=30 name_b=20",
                          "a=2 b=1 name_a=20 name_b=10", "a=2 b=1 name_a=20 name_b=30"));
  EXPECT_EQ(run(wrote, graph::ProjectOptions{})->count(), 4);
  EXPECT_EQ(run(wrote, graph::ProjectOptions{.side = graph::Side::bottom})->count(), 0);

  const Table authors = table({{"id", ints("[1]")}, {"name", strings(R"(["one"])")}});
  const Table papers = table({{"paper", strings(R"(["p"])")}, {"name", strings(R"(["title"])")}});
  const graph::ProjectOptions full{
      .full = true, .top_vertices = authors, .bottom_vertices = papers};
  EXPECT_THAT(
      lines(run(wrote->Slice(0, 2), full)->to_table()),
      ElementsAre("a=1 b=2 via=p name_a=10 name_b=20 a_name=one b_name=null via_name=title",
                  "a=2 b=1 via=p name_a=20 name_b=10 a_name=null b_name=one via_name=title"));
  EXPECT_THAT(
      [&] { run(wrote, graph::ProjectOptions{.full = true, .top_vertices = wrote})->count(); },
      fails(ErrorKind::bad_data, "repeats the key"));
}

TEST(EdgeLists, HaveCommentsAndAnySpacing) {
  const Folder folder;
  const auto read = [&](const std::string& text) {
    return shown(scan(open_edges(folder.put("g.txt", text)))->to_table());
  };
  EXPECT_EQ(read("\xEF\xBB\xBF# a graph\r\n\r\n 1\t 2 # first\r\n% more\n3 4"),
            "source=1 target=2; source=3 target=4");
  EXPECT_EQ(read("a,b \"c 0.5\n"), "source=a,b target=\"c column3=0.5");
  EXPECT_THAT([&] { read("1 2\n\n3\n"); }, fails(ErrorKind::bad_data, "g.txt", "line 3"));
  EXPECT_EQ(
      shown(graph::triangles(open_edges(folder.put("g.edges", "7 007\n7 1\n1 007\n")))->to_table()),
      "a=007 b=1 c=7");
  EXPECT_EQ(graph::triangles(open_edges(folder.put("g.txt", "# none\n")))->count(), 0);
}

}  // namespace
}  // namespace tenon::test
