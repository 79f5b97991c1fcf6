// Calls whose inputs are other calls' results: they give what each would give on a collected table.
#include "host/api/joins.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/ops/aggregate/aggregate.hpp"
#include "host/ops/cross_group/cross_group.hpp"
#include "host/ops/sort/sort.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using detail::Limits;
using detail::Source;
using RowsPtr = std::shared_ptr<Rows>;

class PlanFixture : public OnEachBackend {
 protected:
  Table keyed(const std::string& name, std::size_t rows, std::int64_t keys) {
    return chopped(
        numbered(name, {{"k", array_of(draw(random, rows, consecutive(0, keys), false))}}), random);
  }
  static Table unique_keys(const std::string& name, std::int64_t rows) {
    const std::vector<std::int64_t> keys = consecutive(0, rows);
    return numbered(name, {{"k", array_of(Keys(keys.begin(), keys.end()))}});
  }
  static Table one_key(const std::string& name, std::size_t rows) {
    return numbered(name, {{"k", array_of(Keys(rows, 1))}});
  }
  static Limits without_stores() {
    Limits limits = tiny_limits();
    limits.store_bytes = 0;
    return limits;
  }

  std::mt19937_64 random{1};
};

TENON_ON_EACH_BACKEND(Plans, PlanFixture);

TEST_P(Plans, RandomTreesOfJoinsGiveWhatTheirStepsGiveApart) {
  for (int round = 0; round < (GetParam() == Device::cpu ? 150 : 6); ++round) {
    Limits limits = tiny_limits();
    limits.look_ahead_bytes = round % 3 * 500;
    if (round % 2) limits.build_rows = 25;
    if (round % 4 < 2) limits.store_bytes = 300;
    int tables = 0;
    // Only an ordered result has rows that a limit, or a later step's order, can be held to.
    const std::function<std::pair<Input, Table>(int, bool)> tree =
        [&](int depth, bool ordered) -> std::pair<Input, Table> {
      if (depth == 0) {
        const Table rows = keyed("t" + std::to_string(tables++), random() % 70, 50);
        return {random() % 4 ? Input(rows) : Input(reader_of(rows, 9)), rows};
      }
      JoinOptions options{.on = {"k"},
                          .how = all_hows[random() % all_hows.size()],
                          .keep_order = ordered || random() % 3 == 0};
      if (random() % 4 == 0) {
        options.keep_order = true;
        options.limit = random() % 60;
      }
      const auto [left, left_rows] = tree(depth - 1, options.keep_order);
      const auto [right, right_rows] = tree(static_cast<int>(random() % depth), options.keep_order);
      Context own = context();
      own.threads = 1 + static_cast<int>(random() % 4);
      return {detail::join_within(limits, left, right, options, own),
              join(left_rows, right_rows, options, {.device = Device::cpu})->to_table()};
    };
    const bool ordered = round % 5 < 2;
    const auto [fused, wanted] = tree(3, ordered);
    const RowsPtr result = scan(fused, context());
    if (round % 7 == 6) {
      ASSERT_EQ(result->count(), wanted->num_rows()) << round;
    } else if (ordered) {
      ASSERT_EQ(shown(result->to_table()), shown(wanted)) << round;
    } else {
      ASSERT_EQ(lines(result->to_table()), lines(wanted)) << round;
    }
  }
}

TEST_P(Plans, AStarJoinStoresNothingAndCountsEachJoin) {
  const Table fact = keyed("fact", 900, 30);
  const std::int64_t with_key = 900 - fact->GetColumnByName("k")->null_count();
  RowsPtr star = scan(fact);
  for (const auto& [name, keys] : {std::pair("a", 30), {"b", 20}, {"c", 10}})
    star = rows(star, unique_keys(name, keys), {.on = {"k"}}, without_stores());
  EXPECT_THAT(star->explain(), testing::HasSubstr("  input    inner join\n"));
  EXPECT_TRUE(star->stats().steps.empty());
  const std::int64_t count = star->to_table()->num_rows();
  const Stats stats = star->stats();
  EXPECT_EQ(stats.spilled_bytes, 0);
  ASSERT_EQ(stats.operators.size(), 4);
  for (int depth = 0; depth < 3; ++depth) {
    EXPECT_EQ(stats.operators[depth].name, "inner join on k = k");
    EXPECT_EQ(stats.operators[depth].depth, depth);
  }
  EXPECT_EQ(stats.operators[0].rows, count);
  EXPECT_THAT(stats.operators[1].rows, testing::AllOf(testing::Gt(count), testing::Lt(with_key)));
  EXPECT_EQ(stats.operators[2].rows, with_key);
}

TEST_P(Plans, ALimitStopsTheWholeChain) {
  const RowsPtr pairs =
      rows(one_key("a", 3000), one_key("b", 3000), {.on = {"k"}}, without_stores());
  const RowsPtr few = rows(pairs, one_key("c", 2000), {.on = {"k"}, .limit = 5}, without_stores());
  EXPECT_EQ(few->to_table()->num_rows(), 5);
  EXPECT_LT(pairs->stats().result_rows, 100'000);
  EXPECT_THAT([&] { pairs->count(); }, fails(ErrorKind::wrong_call, "cannot be read again"));
}

TEST_P(Plans, AResultFarSmallerThanItsEstimateIsIndexed) {
  Limits limits = tiny_limits();
  limits.look_ahead_bytes = 2000;
  const RowsPtr few = rows(unique_keys("a", 2000), unique_keys("b", 3), {.on = {"k"}}, limits);
  const RowsPtr result = rows(few, unique_keys("c", 500), {.on = {"k"}}, limits);
  EXPECT_EQ(result->count(), 3);
  EXPECT_THAT(result->explain(), testing::HasSubstr("index    left: a result, 3 rows"));
}

TEST_P(Plans, WhatWasReadOfAResultIsLeftOut) {
  const RowsPtr inner = rows(one_key("a", 50), one_key("b", 40), {.on = {"k"}}, tiny_limits());
  const std::int64_t read = unwrap(inner->Next())->num_rows();
  EXPECT_EQ(rows(inner, one_key("c", 1), {.on = {"k"}})->to_table()->num_rows(), 2000 - read);
  EXPECT_EQ(inner->count(), 0);
}

TEST_P(Plans, OneResultMayBeBothSides) {
  const RowsPtr inner = scan(one_key("a", 30));
  EXPECT_EQ(rows(inner, inner, {.on = {"k"}}, tiny_limits())->count(), 900);
}

TEST_P(Plans, ProgressHasOneTotalAndStopsEveryOperator) {
  const std::stop_source stop;
  Context watched = context();
  watched.stop = stop.get_token();
  watched.progress = [&](const Progress& progress) {
    EXPECT_EQ(progress.rows_to_read, 6001);
    if (progress.intermediate_rows > 1000) stop.request_stop();
  };
  const RowsPtr pairs = rows(one_key("a", 3000), one_key("b", 3000), {.on = {"k"}}, tiny_limits());
  const RowsPtr result = detail::join_within(tiny_limits(), pairs, unique_keys("c", 1),
                                             JoinOptions{.on = {"k"}}, watched);
  EXPECT_THAT([&] { result->count(); }, fails(ErrorKind::cancelled, "stopped"));
}

TEST(PlanBudget, IsSharedByAChainOfJoins) {
  const std::vector<std::int64_t> keys = consecutive(0, 150'000);  // 8 MB of a budget of 16
  const Table side = table({{"k", array_of(Keys(keys.begin(), keys.end()))}});
  const auto chain = [&](int joins) {
    RowsPtr all = scan(side);
    for (int i = 0; i < joins; ++i)
      all = join(all, side, {.on = {"k"}},
                 {.device = Device::cpu, .memory_limit = i + 1 == joins ? 1U : 0U});
    EXPECT_EQ(all->count(), 150'000);
    return all->stats().steps;
  };
  const auto partitions = testing::Contains(testing::Field(&Stats::Step::name, "spill"));
  EXPECT_THAT(chain(1), testing::Not(partitions));
  EXPECT_THAT(chain(3), partitions);
}

TEST(Operators, ComposeWithoutSql) {
  namespace expr = detail::expr;
  const expr::Expr key = expr::column("k", arrow::int64());
  const expr::Expr size = expr::column("pairs", arrow::int64());
  const RowsPtr pairs =
      cross_group(numbered("n", {{"k", ints("[1, 2, 2, 3, 3, 3, 2, 2]")}}), {.on = {"k"}});
  const RowsPtr sizes =
      expr::aggregate_within({}, Source::of(pairs), {{key}, {{size, "count_all"}}}, {});
  const RowsPtr sorted = expr::sort_within({}, Source::of(sizes), {{{size}}}, {});
  EXPECT_EQ(shown(sorted->to_table()), "k=3 pairs=3; k=2 pairs=6");
}

}  // namespace
}  // namespace tenon::test
