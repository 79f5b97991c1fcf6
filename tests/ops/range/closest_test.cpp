// As-of joins with k, a condition, or offsets.
#include "tests/ops/range/ranges.hpp"

namespace tenon::test {
namespace {

using namespace std::chrono_literals;

class OnClosest : public OnRanges {
 protected:
  using Passes = std::function<bool(std::int64_t l, std::int64_t r)>;

  /// The right rows that left row `i` gets, closest first.
  std::vector<std::int64_t> closest(std::size_t i, std::int64_t offset, const AsofOptions& options,
                                    const Passes& passes) const {
    std::vector<std::tuple<Gap, bool, std::int64_t>> ranked;
    for (const auto& [given, j] : candidates(left, i, right)) {
      const Gap gap = given - offset;
      const bool is_ahead = gap > 0 || (gap == 0 && options.direction == Direction::forward);
      const Gap distance = is_ahead ? gap : -gap;
      if (options.direction != (is_ahead ? Direction::backward : Direction::forward) &&
          !(options.strict && gap == 0) &&
          !(options.tolerance && distance > options.tolerance->amount) && (!passes || passes(i, j)))
        ranked.emplace_back(distance, is_ahead, is_ahead ? j : -j);
    }
    std::ranges::sort(ranked);
    ranked.resize(std::min<std::size_t>(ranked.size(), options.k.value_or(1)));
    std::vector<std::int64_t> rows;
    rows.reserve(ranked.size());
    for (const auto& entry : ranked) rows.push_back(std::abs(std::get<2>(entry)));
    return rows;
  }

  void expect(AsofOptions options, const Passes& passes = {},
              const detail::Limits& limits = tiny_limits()) {
    options.time = "t";
    options.on = {"k"};
    Pairs pairs;
    Keys ranks;
    Keys offsets;
    for (std::size_t i = 0; i < left.size(); ++i) {
      for (const Distance& given :
           options.offsets.empty() ? std::vector<Distance>{0} : options.offsets) {
        const auto offset = static_cast<std::int64_t>(given.amount);
        std::vector<std::int64_t> rows = closest(i, offset, options, passes);
        if (rows.empty() && options.how == How::left) rows = {none};
        for (std::int64_t rank = 1; const std::int64_t j : rows) {
          pairs.emplace_back(i, j);
          ranks.push_back(j == none ? Key() : rank++);
          offsets.emplace_back(offset);
        }
      }
    }
    const Table rows = result(table_of("l", left), table_of("r", right), options, limits);
    ASSERT_EQ(pairs_in(rows), pairs);
    EXPECT_EQ(options.k ? column(rows, "rank") : ranks, ranks);
    EXPECT_EQ(options.offsets.empty() ? offsets : column(rows, "offset"), offsets);
  }

  Table table_of(const std::string& name, const TimedRows& rows) {
    return chopped(numbered(name, {{"k", array_of(rows.keys)},
                                   {"t", detail::cast(array_of(rows.times), type)}}),
                   random);
  }

  TimedRows left = draw_timed(random, 70, consecutive(0, 4), consecutive(-20, 40));
  TimedRows right = draw_timed(random, 130, consecutive(0, 4), consecutive(-20, 40));
  TypePtr type = arrow::int64();
};

TENON_WITH_DEVICE_TABLES_TOO(Closest, OnClosest);

TEST_P(Closest, InEachDirection) {
  for (const Direction direction : all_directions) {
    expect({.direction = direction, .k = 3});
    expect({.direction = direction, .tolerance = 4, .strict = true, .how = How::inner, .k = 4});
  }
  expect({.direction = Direction::nearest, .k = UINT32_MAX});
  type = arrow::float32();
  expect({.direction = Direction::nearest, .tolerance = 2, .k = 5});
}

TEST_P(Closest, ThatPass) {
  const auto rarely = [](std::int64_t l, std::int64_t r) { return (l + r) % 11 == 0; };
  for (const Direction direction : all_directions)
    expect({.direction = direction, .condition = "(l + r) % 11 = 0", .k = 2}, rarely);
  expect({.how = How::inner, .condition = "l > 20 AND r % 3 = 1 AND l <> r"},
         [](std::int64_t l, std::int64_t r) { return l > 20 && r % 3 == 1 && l != r; });
}

TEST_P(Closest, AtOffsets) {
  expect({.offsets = {-5, 0, 30, 0}});
  expect({.direction = Direction::nearest, .condition = "r > l", .k = 2, .offsets = {3, -100}},
         std::less{});
  type = arrow::float64();
  expect({.direction = Direction::forward, .tolerance = 1, .how = How::inner, .offsets = {2, -2}});
}

TEST_P(Closest, OffsetsFinerThanTheTimes) {
  const Table days = numbered("l", {{"t", array(arrow::date32(), "[1]")}});
  const Table rows = result(
      days, numbered("r", {{"t", array(arrow::date32(), "[0, 1, 2]")}}),
      AsofOptions{.time = "t", .direction = Direction::forward, .offsets = {-1ms, 1ms, -24h}});
  EXPECT_EQ(pairs_in(rows), (Pairs{{0, 1}, {0, 2}, {0, 0}}));
  EXPECT_EQ(rows->GetColumnByName("offset")->type()->ToString(), "duration[ms]");
}

TEST_P(Closest, InPartitionsAndBlocks) {
  if (GetParam() == Device::gpu)
    left = draw_timed(random, 8, consecutive(0, 4), consecutive(-20, 40));
  expect({.direction = Direction::nearest, .strict = true, .k = 3, .offsets = {0, 7}}, {},
         spilling());
  expect({.condition = "r > l", .k = 2}, std::less{}, spilling());
}

TEST(ClosestCall, Refusals) {
  const Table rows = numbered("l", {{"t", array_of(Keys(100, 1))}});
  const auto calling = [&](const AsofOptions& options, const detail::Limits& limits = {}) {
    return [=] { detail::join_within(limits, rows, rows, options, {})->to_table(); };
  };
  EXPECT_THAT(calling({.time = "t", .k = 0}), fails(ErrorKind::wrong_call, "`k`"));
  EXPECT_THAT(calling({.time = "t", .offsets = {0.5}}), fails(ErrorKind::wrong_call, "whole"));
  EXPECT_THAT(calling({.time = "t", .offsets = {1s}}), fails(ErrorKind::wrong_call, "no unit"));
  EXPECT_THAT(calling({.time = "t", .k = 50}, {.build_rows = 30}), fails(ErrorKind::limit, "`k`"));
}

}  // namespace
}  // namespace tenon::test
