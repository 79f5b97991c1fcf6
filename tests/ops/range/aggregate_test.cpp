// Aggregates over partners, by ranges and by pairs.
#include <numeric>

#include "tests/ops/range/ranges.hpp"

namespace tenon::test {
namespace {

using testing::HasSubstr;

class OnPartners : public OnRanges {
 protected:
  static constexpr const char* every_measure =
      "count(*) n, count(v) c, sum(v * 2) s, min(v) low, max(v) high, first(v) a, last(v) z, "
      "round(avg(v) * count(v)) + l AS m";

  Table table_of(const std::string& name, const TimedRows& rows, const Keys& own) {
    return chopped(numbered(name, {{"k", array_of(rows.keys)},
                                   {"t", array_of(rows.times)},
                                   {name == "l" ? "w" : "v", detail::cast(array_of(own), type)}}),
                   random);
  }

  template <class Options>
  void expect(Options options, const Pairs& pairs, const detail::Limits& limits = tiny_limits()) {
    options.on = {"k"};
    options.agg = every_measure;
    std::vector<Keys> partners(left.size());
    for (const auto& [i, j] : pairs) partners[i].push_back(values[j]);
    std::map<std::string, Keys> wanted;
    for (std::int64_t i = 0; const Keys& all : partners) {
      Keys known = all;
      std::erase(known, Key());
      const std::int64_t sum = std::transform_reduce(known.begin(), known.end(), 0L, std::plus{},
                                                     [](Key v) { return *v; });
      const std::map<std::string, Key> row = {
          {"l", i},
          {"n", all.size()},
          {"c", known.size()},
          {"s", known.empty() ? Key() : 2 * sum},
          {"low", known.empty() ? Key() : std::ranges::min(known)},
          {"high", known.empty() ? Key() : std::ranges::max(known)},
          {"a", all.empty() ? Key() : all.front()},
          {"z", all.empty() ? Key() : all.back()},
          {"m", known.empty() ? Key() : sum + i}};
      for (const auto& [name, value] : row) wanted[name].push_back(value);
      ++i;
    }
    const Table rows =
        result(table_of("l", left, left.times), table_of("r", right, values), options, limits);
    for (const auto& [name, own] : wanted) ASSERT_EQ(column(rows, name), own) << name;
  }

  /// Of the rows whose values are `all`, each over itself and the one before.
  static std::string over_neighbours(const ArrayPtr& all, const std::string& agg) {
    const std::vector<std::int64_t> times = consecutive(0, all->length());
    const ArrayPtr t = array_of(Keys(times.begin(), times.end()));
    return shown(result(
        table({{"t", t}}), table({{"t", t}, {"v", all}}),
        BandOptions{.time = "t", .before = 1, .after = 0, .select = {"x"}, .agg = agg + " AS x"}));
  }

  TimedRows left = draw_timed(random, 120, consecutive(0, 4), consecutive(-100, 200));
  TimedRows right = draw_timed(random, 700, consecutive(1, 4), consecutive(-100, 200));
  Keys values = draw(random, 700, consecutive(-50, 100), false);
  TypePtr type = arrow::int64();
};

TENON_WITH_DEVICE_TABLES_TOO(Partners, OnPartners);

TEST_P(Partners, ByRanges) {
  expect(JoinOptions{}, equal_keys(left.keys, right.keys));
  for (const std::int64_t before : {0, 9, 70})
    expect(BandOptions{.time = "t", .before = before, .after = 2},
           band_pairs(left, right, before, 2));
}

TEST_P(Partners, OfOtherTypes) {
  for (const TypePtr& own : {arrow::int8(), arrow::float32(), arrow::float64(),
                             arrow::decimal128(21, 2), arrow::decimal128(30, 1)}) {
    type = own;
    expect(BandOptions{.time = "t", .before = 30, .after = 0}, band_pairs(left, right, 30, 0));
  }
}

TEST_P(Partners, ByPairs) {
  Pairs pairs = band_pairs(left, right, 20, 0);
  std::erase_if(pairs, [](Pair pair) { return (pair.first + pair.second) % 3 == 0; });
  expect(BandOptions{.time = "t", .before = 20, .after = 0, .condition = "(l + r) % 3 > 0"}, pairs);
  expect(OverlapOptions{.left_span = {"t"},
                        .right_span = {"t", "t"},
                        .closed = true,
                        .condition = "t_right IS NOT NULL"},
         band_pairs(left, right, 0, 0));
}

TEST_P(Partners, InPartitionsAndMappedFiles) {
  expect(BandOptions{.time = "t", .before = 40, .after = 0}, band_pairs(left, right, 40, 0),
         spilling());
  expect(JoinOptions{.condition = "l + r >= 0"}, equal_keys(left.keys, right.keys), spilling());
}

TEST_P(Partners, AValueOutsideLeavesNoTrace) {
  const ArrayPtr reals = array(arrow::float64(), "[1e30, NaN, Inf, 1, 2, null, null]");
  EXPECT_EQ(over_neighbours(reals, "sum(v)"), "x=1e+30; x=nan; x=nan; x=inf; x=3; x=2; x=null");
  EXPECT_EQ(over_neighbours(reals, "min(v)"), "x=1e+30; x=1e+30; x=inf; x=1; x=1; x=2; x=null");
  EXPECT_EQ(over_neighbours(reals, "max(v)"), "x=1e+30; x=nan; x=nan; x=inf; x=2; x=2; x=null");
  EXPECT_EQ(over_neighbours(ints("[-9223372036854775808, null, 9223372036854775807]"), "max(v)"),
            "x=-9223372036854775808; x=-9223372036854775808; x=9223372036854775807");
}

TEST_P(Partners, AnArgumentThatFailsMattersOnlyForAPartner) {
  const Table rows = table({{"k", ints("[1, 2]")}, {"v", ints("[3, 9223372036854775807]")}});
  const JoinOptions options{.on = {"k"}, .select = {"s"}, .agg = "sum(v * 2) s"};
  EXPECT_EQ(shown(result(table({{"k", ints("[1]")}}), rows, options)), "s=6");
  EXPECT_THAT([&] { result(table({{"k", ints("[2]")}}), rows, options); },
              fails(ErrorKind::bad_data, "overflow"));
}

TEST_P(Partners, OtherMeasures) {
  EXPECT_EQ(over_neighbours(strings(R"(["b", "a", null, null, "c"])"), "min(v) || max(v)"),
            "x=bb; x=ab; x=aa; x=null; x=cc");
  EXPECT_EQ(over_neighbours(array(arrow::date32(), "[-1, 3, 2]"), "min(v)"),
            "x=1969-12-31; x=1969-12-31; x=1970-01-03");
  EXPECT_EQ(over_neighbours(array(arrow::boolean(), "[true, false, false]"), "bool_or(v)"),
            "x=true; x=true; x=false");
  EXPECT_EQ(over_neighbours(array(arrow::uint64(), "[18446744073709551615, 1]"), "sum(v)"),
            "x=18446744073709551615; x=18446744073709551616");
  EXPECT_EQ(
      over_neighbours(array(arrow::decimal128(5, 2), R"(["-1.50", "2.25"])"), "min(v) + max(v)"),
      "x=-3.00; x=0.75");
  EXPECT_EQ(over_neighbours(
                array(arrow::decimal128(38, 0), R"(["-100000000000000000000000", "1"])"), "min(v)"),
            "x=-100000000000000000000000; x=-100000000000000000000000");
  EXPECT_EQ(over_neighbours(ints("[1, 5, 5]"), "var_pop(v)"), "x=0; x=4; x=0");
  EXPECT_EQ(over_neighbours(ints("[1, 5, 5]"), "median(v) + count(DISTINCT v) + sum(t * v)"),
            "x=2; x=11; x=26");
}

TEST_P(Partners, SaysHowAndWhere) {
  const auto plan = [&](const std::string& agg) {
    return band(placed(table_of("l", left, left.times)), placed(table_of("r", right, values)),
                {.time = "t", .before = 1, .after = 1, .agg = agg}, context())
        ->explain();
  };
  EXPECT_THAT(plan("avg(v)"), HasSubstr(GetParam().device_tables ? "summaries, on the GPU"
                                                                 : "summaries, on the CPU"));
  EXPECT_THAT(plan("sum(v * w)"), HasSubstr("every pair, on the CPU"));
}

TEST(PartnersCall, Refusals) {
  const Table rows = table({{"k", ints("[1]")}, {"v", ints("[1]")}});
  const auto refuses = [&](JoinOptions options, const std::string& words) {
    options.on = {"k"};
    EXPECT_THAT([&] { join(rows, rows, options); }, fails(ErrorKind::wrong_call, words));
  };
  refuses({.agg = "v_right + 1"}, "'v_right' must be inside an aggregate");
  refuses({.agg = "sum(v_rigth)"}, "column 5");
  refuses({.agg = "sum(v_right) AS v"}, "two columns named 'v'");
  refuses({.agg = "*"}, "there already");
  refuses({.agg = "sum(v) OVER ()"}, "window function");
  refuses({.agg = "first(v) FILTER (WHERE v > 0)"}, "no FILTER");
  refuses({.how = How::full, .agg = "count(*)"}, "`how`");
  refuses({.agg = "count(*)", .indicator = "side"}, "`indicator`");
  refuses({.condition = "count(*) > 1"}, "`condition`: line 1, column 1: an aggregate");
  refuses({.condition = "v IN (SELECT 1)"}, "subquery");
  refuses({.condition = "v > 1 ORDER BY v"}, "cannot stand here");
}

}  // namespace
}  // namespace tenon::test
