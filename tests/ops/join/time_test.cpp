// As-of and band joins, against plain references.
#include "host/api/joins.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"
#include "tests/support/timed.hpp"

namespace tenon::test {
namespace {

using arrow::TimeUnit;
using namespace std::chrono_literals;

class OnTime : public OnEachBackend {
 protected:
  template <class Options>
  static Pairs pairs(const Table& left, const Table& right, Options options,
                     const detail::Limits& limits = tiny_limits()) {
    options.time = "t";
    if (left->GetColumnByName("k")) options.on = {"k"};
    return pairs_in(
        collected(detail::join_within(limits, placed(left), placed(right), options, context())));
  }

  template <class Options>
  static Pairs of_times(const ArrayPtr& left, const ArrayPtr& right, Options options) {
    options.how = How::inner;
    return sorted(pairs(numbered("l", {{"t", left}}), numbered("r", {{"t", right}}), options));
  }

  Table table_of(const std::string& name, const TimedRows& rows) {
    NamedArrays columns = {{"t", detail::cast(array_of(rows.times), time_type)}};
    if (key_column) columns.emplace_back("k", key_column(rows.keys));
    return chopped(numbered(name, columns), random);
  }

  void expect_asof(const TimedRows& left, const TimedRows& right, const Keys& tolerances,
                   const detail::Limits& limits = tiny_limits()) {
    const Table a = table_of("l", left);
    const Table b = table_of("r", right);
    for (const Direction direction : all_directions) {
      for (const bool strict : {false, true}) {
        for (const Key& tolerance : tolerances) {
          const How how = strict ? How::inner : How::left;
          ASSERT_EQ(
              pairs(
                  a, b,
                  AsofOptions{
                      .direction = direction, .tolerance = tolerance, .strict = strict, .how = how},
                  limits),
              rows_for(how, asof_pairs(left, right, direction, strict, tolerance), left.size(),
                       right.size()))
              << static_cast<int>(direction) << " " << strict << " " << tolerance.value_or(-1);
        }
      }
    }
  }

  void expect_band(const TimedRows& left, const TimedRows& right, std::int64_t before,
                   std::int64_t after) {
    const Table a = table_of("l", left);
    const Table b = table_of("r", right);
    const Pairs matches = band_pairs(left, right, before, after);
    for (const How how : all_hows) {
      const Pairs wanted = rows_for(how, matches, left.size(), right.size());
      ASSERT_EQ(
          pairs(a, b,
                BandOptions{.before = before, .after = after, .how = how, .keep_order = true}),
          wanted);
      ASSERT_EQ(sorted(pairs(a, b, BandOptions{.before = before, .after = after, .how = how})),
                sorted(wanted));
    }
  }

  void expect_both(const TimedRows& left, const TimedRows& right) {
    expect_asof(left, right, {{}, 3});
    expect_band(left, right, 2, 5);
  }

  TimedRows usual(std::size_t size, const std::vector<std::int64_t>& keys = consecutive(0, 12)) {
    return draw_timed(random, size, keys, consecutive(-60, 120));
  }

  std::mt19937_64 random{1};
  ArrayPtr (*key_column)(const Keys&) = array_of;
  TypePtr time_type = arrow::int64();
};

TENON_WITH_DEVICE_TABLES_TOO(Timed, OnTime);

TEST_P(Timed, WithKeys) {
  expect_asof(usual(350), usual(300, consecutive(2, 12)), {{}, 0, 4});
  expect_band(usual(350), usual(200), -2, 6);
  expect_band(usual(150), usual(300), 7, -3);
}

TEST_P(Timed, WithTextOrSparseKeys) {
  const auto sparse = scattered(random, 12);
  expect_both(usual(200, sparse), usual(250, sparse));
  key_column = text_of;
  expect_both(usual(200), usual(150));
}

TEST_P(Timed, WithoutKeys) {
  key_column = nullptr;
  const auto keyless = [&](std::size_t size) {
    return TimedRows{Keys(size, 0), usual(size).times};
  };
  expect_both(keyless(100), keyless(70));
  time_type = arrow::float32();
  expect_both(keyless(70), keyless(100));
}

TEST_P(Timed, WithEmptySides) {
  expect_both({}, usual(5));
  expect_both(usual(5), {});
  expect_both({{1, {}}, {{}, 1}}, {{1, {}}, {{}, 1}});
}

TEST_P(Timed, WithFloatTimes) {
  time_type = arrow::float64();
  expect_both(usual(200), usual(250));
}

TEST_P(Timed, WithTimesAtBothEndsOfTheWord) {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const std::vector<std::int64_t> times = {-most - 1, -most,    -most + 4, -1,  0,
                                           most / 2,  most - 3, most - 1,  most};
  const TimedRows left = draw_timed(random, 60, consecutive(0, 3), times);
  const TimedRows right = draw_timed(random, 20, consecutive(0, 3), times);
  expect_asof(left, right, {{}, 3, most});
  expect_band(left, right, 3, 1);
  expect_band(left, right, most, -most + 1);
  expect_both(left, draw_timed(random, 20, consecutive(0, 3), consecutive(-4, 9)));
}

TEST_P(Timed, WithInputAlreadyInOrder) {
  for (const bool by_key : {false, true}) {
    const auto ordered = [&](std::int64_t size) {
      TimedRows made;
      for (std::int64_t row = 0; row < size; ++row) {
        made.keys.emplace_back(by_key ? row / 50 : random() % 5);
        made.times.emplace_back((by_key ? row % 50 : row) / 2 * 3);
      }
      return made;
    };
    expect_both(ordered(180), ordered(240));
  }
}

TEST_P(Timed, OverManyTiles) {
  const auto times = consecutive(0, 100'000);
  expect_asof(draw_timed(random, 3000, consecutive(0, 3), times),
              draw_timed(random, 2500, consecutive(0, 3), times), {40}, {});
}

TEST_P(Timed, UnitsCompareByInstant) {
  const auto times = [](TimeUnit::type unit, const std::string& json) {
    return array(arrow::timestamp(unit), json);
  };
  EXPECT_EQ(of_times(times(TimeUnit::MILLI, "[1000]"),
                     times(TimeUnit::NANO, "[1000000000, 1000000001]"), AsofOptions{}),
            (Pairs{{0, 0}}));
  EXPECT_EQ(of_times(times(TimeUnit::SECOND, "[90, 91]"), times(TimeUnit::MILLI, "[0]"),
                     AsofOptions{.tolerance = 1min + 30s}),
            (Pairs{{0, 0}}));
  EXPECT_EQ(of_times(times(TimeUnit::NANO, "[0]"),
                     times(TimeUnit::SECOND, R"(["9999-12-31", "0001-01-01"])"),
                     AsofOptions{.direction = Direction::nearest}),
            (Pairs{{0, 1}}));
  EXPECT_EQ(of_times(array(arrow::date32(), "[5]"), array(arrow::date32(), "[3, 4, 6, 7]"),
                     BandOptions{.before = 47h, .after = 48h}),
            (Pairs{{0, 1}, {0, 2}, {0, 3}}));
  EXPECT_EQ(of_times(ints("[-1]"), array(arrow::uint64(), "[18446744073709551615, 1]"),
                     BandOptions{.before = 2, .after = 2.5}),
            (Pairs{{0, 1}}));
}

TEST_P(Timed, FloatsThatAreNotFinite) {
  const ArrayPtr odd = array(arrow::float64(), "[NaN, Inf, -0.0, -Inf]");
  EXPECT_EQ(of_times(odd, odd, BandOptions{.before = 1, .after = 1}),
            (Pairs{{1, 1}, {2, 2}, {3, 3}}));
  EXPECT_EQ(of_times(odd, ints("[0, 1]"), AsofOptions{.direction = Direction::nearest}),
            (Pairs{{1, 1}, {2, 0}, {3, 0}}));
  EXPECT_THAT([&] { of_times(odd, ints("[9007199254740993]"), AsofOptions{}); },
              fails(ErrorKind::bad_data, "exactly"));
}

TEST_P(Timed, ACountFollowsTheInputsNotTheGroups) {
  const auto numbers = consecutive(0, 100'000);
  const Table one_key =
      table({{"k", array_of(Keys(100'000, 1))}, {"t", array_of({numbers.begin(), numbers.end()})}});
  EXPECT_EQ(band(one_key, one_key, {.time = "t", .on = {"k"}, .before = 0, .after = 1e9}, context())
                ->count(),
            5'000'050'000);
}

TEST(TimeOptions, ThatAreWrongAreRefused) {
  const Table rows =
      table({{"n", ints("[1]")}, {"s", strings(R"(["1"])")}, {"d", array(arrow::date32(), "[1]")}});
  const auto as_of = [&](const AsofOptions& options) { return [=] { asof(rows, rows, options); }; };
  EXPECT_THAT(as_of({.time = "s"}), fails(ErrorKind::wrong_call, "'s'", "string"));
  EXPECT_THAT(as_of({.time = {"n", "d"}}), fails(ErrorKind::wrong_call, "'n'", "'d'"));
  EXPECT_THAT(as_of({.time = "n", .tolerance = -1}), fails(ErrorKind::wrong_call, "negative"));
  EXPECT_THAT(as_of({.time = "n", .tolerance = 1s}), fails(ErrorKind::wrong_call, "no unit"));
  EXPECT_THAT(as_of({.time = "d", .tolerance = 1}), fails(ErrorKind::wrong_call, "needs a unit"));
  EXPECT_THAT(as_of({.time = "n", .how = How::full}), fails(ErrorKind::wrong_call, "`how`"));
  EXPECT_THAT([&] { band(rows, rows, {.time = "n", .before = 1}); },
              fails(ErrorKind::wrong_call, "`after`"));
  EXPECT_THAT([&] { band(rows, rows, {.time = "n", .before = 1, .after = -2}); },
              fails(ErrorKind::wrong_call, "sum"));
}

/// Passes about a third of the pairs, and none of some rows.
bool passes(std::int64_t left, std::int64_t right) {
  return (left + right) % 3 == 0 && left % 7 != 0 && right % 5 != 0;
}

std::function<bool(udf::Pair)> where_passes(udf::Setup& setup) {
  return [l = setup.left["l"].as<std::int64_t>(), r = setup.right["r"].as<std::int64_t>()](
             udf::Pair pair) { return passes(*pair[l], *pair[r]); };
}

TEST_P(Timed, APredicateLeavesOuterRowsRight) {
  for (const std::size_t left_size : {90, 260}) {
    const TimedRows left = usual(left_size);
    const TimedRows right = usual(150);
    const Table a = table_of("l", left);
    const Table b = table_of("r", right);
    const auto expect = [&](auto options, Pairs matches) {
      std::erase_if(matches, [](const Pair& pair) { return !passes(pair.first, pair.second); });
      for (const How how : all_hows) {
        const Pairs wanted = rows_for(how, matches, left.size(), right.size());
        options.how = how;
        for (const bool keep_order : {true, false}) {
          options.keep_order = keep_order;
          const auto result = [&] {
            return detail::join_within(tiny_limits(), a, b, options, context());
          };
          const Pairs got = pairs_in(result()->to_table());
          ASSERT_EQ(keep_order ? got : sorted(got), keep_order ? wanted : sorted(wanted));
          ASSERT_EQ(result()->count(), wanted.size());
        }
      }
    };
    expect(JoinOptions{.on = {"k"}, .where = where_passes}, equal_keys(left.keys, right.keys));
    expect(BandOptions{.time = "t", .on = {"k"}, .before = 20, .after = 9, .where = where_passes},
           band_pairs(left, right, 20, 9));
  }
}

TEST_P(Timed, APredicateThatFailsIsReported) {
  const Table rows = table({{"k", ints("[1]")}});
  EXPECT_THAT([&] { joined(rows, rows, {.on = {"k"}, .where = where_passes}); },
              fails(ErrorKind::wrong_call, "predicate", "'l'"));
  const auto throwing = [](udf::Setup&) {
    return [](udf::Pair) -> bool { throw std::runtime_error("planted"); };
  };
  EXPECT_THAT([&] { joined(rows, rows, {.on = {"k"}, .where = throwing}); },
              fails(ErrorKind::bad_data, "predicate", "planted"));
}

}  // namespace
}  // namespace tenon::test
