// Plans on a GPU's tables: what stays on the device, and what happens when it is too small.
#include "host/api/joins.hpp"
#include "host/exec/plan/device_rows.hpp"
#include "host/sql/lowering/script.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using testing::HasSubstr;

class GpuPlans : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }

  Table keyed(const std::string& name, std::size_t rows) {
    const Keys keys = draw(random, rows, consecutive(0, 60));
    return chopped(
        numbered(name, {{"k", array_of(keys)},
                        {name + "s", text_of(draw(random, rows, consecutive(0, 20)))},
                        {name + "v", array_of(draw(random, rows, consecutive(-9, 20)))}}),
        random);
  }

  /// The rows of a result that must come to the host only once it is whole.
  static std::vector<std::string> made_on_device(const std::shared_ptr<Rows>& rows) {
    const DeviceTable result = rows->to_device();
    for (const Stats::Step& step : rows->stats().steps) {
      EXPECT_THAT(step.name, testing::AnyOf("index", "match", "expand", "gather", "filter",
                                            "compute", "store", "validate"));
    }
    EXPECT_THAT(rows->stats().notes, testing::IsEmpty());
    return lines(scan(result)->to_table());
  }

  /// Compares it with the CPU's answer. False if the query is refused.
  static bool expect_on_device(const std::string& query, const Table& l, const Table& r) {
    SCOPED_TRACE(query);
    std::shared_ptr<Rows> wanted;
    try {
      wanted = sql(query, {.tables = {{"l", Input(l)}, {"r", Input(r)}}}, {.device = Device::cpu});
    } catch (const Error&) {
      return false;
    }
    const SqlOptions options{.tables = {{"l", Input(on_gpu(l))}, {"r", Input(on_gpu(r))}}};
    EXPECT_EQ(made_on_device(detail::sql_within(tiny_limits(), query, options, {}).rows),
              lines(wanted->to_table()));
    return true;
  }

  std::mt19937_64 random{1};
};

TEST_F(GpuPlans, AChainOfJoinsStaysOnTheDevice) {
  const std::array tables = {keyed("a", 500), keyed("b", 70), keyed("c", 40)};
  const auto chain = [](const Input& a, const Input& b, const Input& c) {
    const auto step = [](const Input& left, const Input& right, const JoinOptions& options) {
      return detail::join_within(tiny_limits(), left, right, options, {});
    };
    const auto small = step(b, c, {.on = {"k"}, .how = How::full});
    const auto large = step(a, small, {.on = {"k"}, .how = How::left});
    return step(large, c, {.on = {{"as", "cs"}}, .how = How::semi});
  };
  EXPECT_EQ(made_on_device(chain(on_gpu(tables[0]), on_gpu(tables[1]), on_gpu(tables[2]))),
            lines(chain(tables[0], tables[1], tables[2])->to_table()));
}

TEST_F(GpuPlans, AWideProbeSideThatAllMatchesIsNotCopied) {
  const Table facts = keyed("a", 300);
  const std::vector<std::int64_t> keys = consecutive(0, 300);
  const Table dimension = numbered("d", {{"a", array_of(Keys(keys.rbegin(), keys.rend()))}});
  const DeviceTable given = scan(facts)->to_device();
  const DeviceTable result = join(given, on_gpu(dimension), {.on = {"a"}})->to_device();
  EXPECT_EQ(lines(scan(result)->to_table()),
            lines(join(facts, dimension, {.on = {"a"}})->to_table()));
  EXPECT_EQ(detail::DeviceRows::of(result).column(0)->data()->buffers,
            detail::DeviceRows::of(given).column(0)->data()->buffers);
}

TEST_F(GpuPlans, OneInputMayBeOnTheHost) {
  const Table large = keyed("a", 700);
  const Table small = keyed("b", 50);
  const auto joined = [](const Input& left, const Input& right) {
    return lines(detail::join_within(tiny_limits(), left, right,
                                     JoinOptions{.on = {"k"}, .how = How::full}, {})
                     ->to_table());
  };
  EXPECT_EQ(joined(on_gpu(large), small), joined(large, small));
  EXPECT_EQ(joined(reader_of(large, 90), on_gpu(small)), joined(large, small));
}

TEST_F(GpuPlans, WhatIsTooLargeForTheDeviceWaitsOnTheHost) {
  const Table a = keyed("a", 300);
  const Table b = keyed("b", 200);
  detail::Limits limits = tiny_limits();
  limits.build_rows = 300;
  limits.gpu_bytes = 40'000;
  limits.store_bytes = 4000;
  const auto plan = [&](const Input& left, const Input& right) {
    const auto pairs = detail::join_within(limits, left, right, JoinOptions{.on = {"k"}}, {});
    return detail::join_within(limits, pairs, pairs, JoinOptions{.on = {"a", "b"}}, {});
  };
  const auto rows = plan(on_gpu(a), on_gpu(b));
  EXPECT_EQ(lines(scan(rows->to_device())->to_table()), lines(plan(a, b)->to_table()));
  EXPECT_THAT(rows->stats().notes, testing::Contains(HasSubstr("go through host memory")));
  EXPECT_GT(rows->stats().spilled_bytes, 0);
}

TEST_F(GpuPlans, ANestedColumnIsGatheredOnTheHostAndThePlanSaysSo) {
  const Table left =
      table({{"k", ints("[1, 2]")}, {"tags", array(arrow::list(arrow::int64()), "[[7], [8, 9]]")}});
  const Table right = table({{"k", ints("[2, 2]")}, {"s", strings(R"(["x", "y"])")}});
  const auto rows = join(on_gpu(left), on_gpu(right), {.on = {"k"}});
  EXPECT_THAT(rows->explain(), HasSubstr("on the GPU; on the host, by row number: tags\n"));
  EXPECT_EQ(lines(scan(rows->to_device())->to_table()),
            lines(join(left, right, {.on = {"k"}})->to_table()));
}

TEST_F(GpuPlans, FiltersAndResidualsRunThere) {
  const Table l = keyed("l", 450);
  const Table r = keyed("r", 120);
  for (const std::string condition :
       {"lv > 3", "NOT (lv <= 0 OR ls >= 'k') AND k <> 7", "lv BETWEEN -2 AND k OR ls IS NULL",
        "lv NOT IN (1, 2, NULL)", "lv IN (1, 2) OR NULL", "lv IS NOT NULL AND 2.5 < lv"}) {
    EXPECT_TRUE(expect_on_device("SELECT ls, l FROM l WHERE " + condition, l, r));
  }
  for (const std::string how : {"", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"}) {
    const std::string query = "SELECT * FROM l " + how + " JOIN r ON l.k = r.k AND ";
    EXPECT_TRUE(expect_on_device(query + "(lv <> rv AND ls < rs OR lv = 3)", l, r));
    EXPECT_TRUE(expect_on_device(query + "(lv <> rv AND ls < rs OR lv = 3)", l->Slice(0, 40), r));
  }
}

TEST_F(GpuPlans, EveryFlatTypeIsComparedAsOnTheCpu) {
  NamedArrays columns = every_type();
  columns.emplace_back("", array(arrow::float64(), "[NaN, -0.0, 0.0, -Inf, Inf, null, 1e-300]"));
  columns.emplace_back("", strings(R"(["", "a", "ab", "b", "é", null, "a\u0000"])"));
  columns.emplace_back(
      "", array(arrow::decimal128(30, 2),
                R"(["-99999999999999999999.00", "-1.00", "0.00", "99999999999999999999.00"])"));
  int compared = 0;
  for (const auto& [name, values] : columns) {
    if (!detail::fits_device(values->type())) continue;
    SCOPED_TRACE(values->type()->ToString());
    const Table side = numbered("n", {{"k", array_of(Keys(values->length(), 1))}, {"c", values}});
    for (const std::string sign : {"<", "<>"}) {
      compared += expect_on_device(
          "SELECT l.n, r.n AS m FROM l JOIN r ON l.k = r.k AND (l.c " + sign + " r.c OR l.n = 99)",
          side, side);
    }
  }
  EXPECT_GT(compared, 50);
}

TEST_F(GpuPlans, AFilterThatTheDeviceCannotTestGetsOnlyTheRowsThatPassedThere) {
  const Table l = keyed("l", 450);
  const std::string query = "SELECT l, lv + 1 AS w FROM l WHERE k < 5 AND lv % 2 = 0";
  const auto rows = sql(query, {.tables = {{"l", Input(on_gpu(l))}}});
  EXPECT_EQ(lines(rows->to_table()), lines(sql(query, {.tables = {{"l", Input(l)}}})->to_table()));
  const Stats stats = rows->stats();
  const auto download = std::ranges::find(stats.steps, "download", &Stats::Step::name);
  ASSERT_NE(download, stats.steps.end());
  EXPECT_EQ(download->rows,
            sql("SELECT l FROM l WHERE k < 5", {.tables = {{"l", Input(l)}}})->count());
}

}  // namespace
}  // namespace tenon::test
