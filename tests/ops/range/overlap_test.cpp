#include <numeric>

#include "kernels/portable/overlap.hpp"
#include "tests/ops/range/ranges.hpp"

namespace tenon::test {
namespace {

constexpr std::int64_t far = std::int64_t{1} << 62;

struct SpanRows {
  Keys keys;
  Keys starts;
  Keys ends;
};

/// By start, and then in right order. With `left_is_point`, only the left's start counts.
Pairs overlap_pairs(const SpanRows& left, const SpanRows& right, bool closed, bool left_is_point) {
  const auto start = [](const Key& key) { return key ? Gap{*key} : -Gap{far} * 8; };
  const auto last = [=](const Key& key) { return key ? Gap{*key} - !closed : Gap{far} * 8; };
  Pairs pairs = equal_keys(left.keys, right.keys);
  std::erase_if(pairs, [&](Pair pair) {
    const auto [i, j] = pair;
    if (left_is_point && !left.starts[i]) return true;
    return std::max(start(left.starts[i]), start(right.starts[j])) >
           std::min(left_is_point ? start(left.starts[i]) : last(left.ends[i]),
                    last(right.ends[j]));
  });
  std::ranges::stable_sort(pairs, {}, [&](Pair pair) {
    return std::pair(pair.first, start(right.starts[pair.second]));
  });
  return pairs;
}

class OnOverlaps : public OnRanges {
 protected:
  SpanRows draw_spans(std::size_t rows, std::int64_t reach,
                      const std::vector<std::int64_t>& lengths) {
    SpanRows spans{draw(random, rows, consecutive(0, 3)),
                   draw(random, rows, consecutive(-reach, 2 * reach), false),
                   draw(random, rows, lengths, false)};
    for (std::size_t i = 0; i < rows; ++i) {
      if (spans.ends[i]) *spans.ends[i] += spans.starts[i].value_or(0);
    }
    return spans;
  }
  SpanRows usual(std::size_t rows) { return draw_spans(rows, 150, {-3, 0, 1, 2, 5, 9, 20, 200}); }

  Table table_of(const std::string& name, const SpanRows& rows) {
    const auto times = [&](const Keys& keys) { return detail::cast(array_of(keys), type); };
    return chopped(numbered(name, {{"k", array_of(rows.keys)},
                                   {"lo", times(rows.starts)},
                                   {"hi", times(rows.ends)}}),
                   random);
  }

  void expect(const SpanRows& left, const SpanRows& right, OverlapOptions options,
              const detail::Limits& limits = tiny_limits()) {
    if (options.left_span.empty()) options.left_span = {"lo", "hi"};
    options.right_span = {"lo", "hi"};
    options.on = {"k"};
    const Pairs wanted = rows_for(
        options.how, overlap_pairs(left, right, options.closed, options.left_span.size() == 1),
        left.keys.size(), right.keys.size());
    const Table a = table_of("l", left);
    const Table b = table_of("r", right);
    const Pairs got = pairs_in(result(a, b, options, limits));
    ASSERT_EQ(options.keep_order ? got : sorted(got), options.keep_order ? wanted : sorted(wanted));
    if (GetParam() == Device::gpu && options.how != How::full) return;
    ASSERT_EQ(detail::join_within(limits, placed(a), placed(b), options, context())->count(),
              wanted.size());
  }

  TypePtr type = arrow::int64();
};

TENON_WITH_DEVICE_TABLES_TOO(Overlap, OnOverlaps);

TEST_P(Overlap, EveryKind) {
  for (const How how : all_hows) {
    expect(usual(120), usual(200), {.closed = how == How::left, .how = how, .keep_order = true});
    expect(usual(70), usual(150), {.closed = how == How::full, .how = how});
  }
}

TEST_P(Overlap, PointsFloatsAndNothing) {
  expect(usual(150), usual(100), {.left_span = {"lo"}, .how = How::full, .keep_order = true});
  expect(usual(40), usual(150), {.left_span = {"lo"}, .closed = true, .how = How::left});
  expect(usual(0), usual(9), {.how = How::full});
  expect(usual(9), usual(0), {.how = How::full, .keep_order = true});
  type = arrow::float64();
  expect(usual(100), usual(100), {.keep_order = true});
}

TEST_P(Overlap, FewLongSpansAmongManyShort) {
  std::vector<std::int64_t> lengths(150, 1);
  lengths.push_back(3000);
  SpanRows right = draw_spans(1500, 1500, lengths);
  std::ranges::fill(right.keys, 0);
  for (std::size_t i = 0; i < right.keys.size(); ++i) {
    if (!right.starts[i] || !right.ends[i]) right.starts[i] = right.ends[i] = 0;
  }
  expect(draw_spans(80, 1500, {1, 4, 300}), right, {.how = How::full, .keep_order = true});
}

TEST_P(Overlap, AtTheEndsOfTheRange) {
  const auto extreme = [&](std::size_t rows) {
    const std::vector<std::int64_t> times = {INT64_MIN, INT64_MIN + 1, -1,
                                             0,         INT64_MAX - 1, INT64_MAX};
    return SpanRows{draw(random, rows, {1, 2}), draw(random, rows, times, false),
                    draw(random, rows, times, false)};
  };
  for (const bool closed : {false, true})
    expect(extreme(40), extreme(40), {.closed = closed, .keep_order = true});
}

TEST_P(Overlap, NanMatchesNothing) {
  const auto side = [](const std::string& name) {
    return numbered(name, {{"lo", array(arrow::float64(), "[NaN, 0, null, -Inf]")},
                           {"hi", array(arrow::float64(), "[5, NaN, -0.0, 1]")}});
  };
  const OverlapOptions options{{"lo", "hi"}, {"lo", "hi"}};
  EXPECT_EQ(sorted(pairs_in(result(side("l"), side("r"), options))),
            (Pairs{{2, 2}, {2, 3}, {3, 2}, {3, 3}}));
}

TEST_P(Overlap, InPartitionsAndBlocks) {
  constexpr std::array hows = {How::full, How::inner, How::left, How::right, How::semi, How::anti};
  for (const How how : on_cpu_else_first(hows, 1))
    expect(usual(50), usual(70), {.how = how, .keep_order = how != How::right}, spilling());
}

TEST_P(Overlap, CountsEachRowsPartners) {
  const SpanRows left = usual(450);
  const SpanRows right = usual(90);
  Keys counts(left.keys.size(), 0);
  for (const Pair& pair : overlap_pairs(left, right, false, false)) ++*counts[pair.first];
  const OverlapOptions options{
      .left_span = {"lo", "hi"}, .right_span = {"lo", "hi"}, .on = {"k"}, .agg = "count(*) n"};
  EXPECT_EQ(column(result(table_of("l", left), table_of("r", right), options), "n"), counts);
}

TEST_P(Overlap, CountsReversedSpansOnce) {
  const SpanRows left = usual(50);
  const SpanRows right = usual(70);
  const auto reversed = [](const SpanRows& rows) {
    int count = 0;
    for (std::size_t i = 0; i < rows.keys.size(); ++i)
      count += rows.starts[i] && rows.ends[i] && rows.ends[i] < rows.starts[i];
    return testing::HasSubstr(" has " + std::to_string(count) + " spans that end before");
  };
  for (const detail::Limits& limits : {tiny_limits(), spilling()}) {
    const auto rows =
        detail::join_within(limits, placed(table_of("l", left)), placed(table_of("r", right)),
                            OverlapOptions{{"lo", "hi"}, {"lo", "hi"}, {"k"}}, context());
    rows->count();
    EXPECT_THAT(rows->stats().notes, testing::IsSupersetOf({reversed(left), reversed(right)}));
  }
}

TEST(OverlapCall, NeedsASpan) {
  const Table rows = table({{"a", ints("[1]")}, {"s", strings(R"(["x"])")}});
  EXPECT_THAT([&] { overlap(rows, rows, {{"a"}, {"a"}}); },
              fails(ErrorKind::wrong_call, "a start and an end"));
  EXPECT_THAT([&] { overlap(rows, rows, {{"a", "s"}, {"a"}}); },
              fails(ErrorKind::wrong_call, "left time 's'"));
}

TEST(WaveletTree, ListsAnyWindowOfAnySuffix) {
  using namespace kernels;
  std::mt19937_64 random(1);
  for (const Row size : {1, 32, 33, 64, 65, 300, 2048, 70'000}) {
    std::vector<Row> places(size);
    std::iota(places.begin(), places.end(), 0);
    std::ranges::shuffle(places, random);
    std::vector<Row> ranks(size);
    for (Row rank = 0; rank < size; ++rank) ranks[places[rank]] = rank;
    OverlapRule rule{ranks.data(), WaveletTree(size)};
    std::vector<Row> latest(rule.leaves());
    for (Row leaf = 0; leaf < latest.size(); ++leaf) latest[leaf] = rule.latest_end_in(leaf);
    rule.latest_ends = latest.data();
    std::vector<RankedBits> words(rule.tree.all_words());
    rule.tree.words = words.data();
    std::vector<Row> values = places;
    for (int depth = 0; depth < rule.tree.levels; ++depth) {
      const WaveletLevel level = rule.tree.level(depth);
      for (Row word = 0, ones = 0; word < rule.tree.level_words(); ++word) {
        level.words[word] = {level.bits_at(values.data(), word), ones};
        ones += count_ones(level.words[word].bits);
      }
      const std::vector<Row> before = values;
      for (Row i = 0; i < size; ++i) level.scatter(before.data(), i, i + 1, values.data());
    }
    // The last few leave gaps that only the tree leaps.
    for (Row ended = size > 5000 ? size - 50 : 0; ended < size; ++ended) {
      std::vector<Row> open(places.begin() + ended, places.end());
      std::ranges::sort(open);
      const Row begin = random() % open.size();
      const Row end = begin + 1 + random() % (open.size() - begin);
      std::vector<Row> listed = open;
      std::fill(listed.begin() + begin, listed.begin() + end, no_row);
      rule.list(OverlapRule::find(ended, size), begin, end,
                [&](Row i, Row place) { listed.at(i) = place; });
      ASSERT_EQ(listed, open);
    }
  }
}

}  // namespace
}  // namespace tenon::test
