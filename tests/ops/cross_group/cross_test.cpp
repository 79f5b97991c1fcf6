#include <numeric>

#include "host/api/joins.hpp"
#include "host/backend/common/backend.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Crossing : public OnEachBackend {
 protected:
  static std::shared_ptr<Rows> cross(const Input& input, CrossGroupOptions options = {},
                                     const std::optional<CrossFunction>& function = {}) {
    if (options.on.empty()) options.on = {"k"};
    return detail::cross_group_within(tiny_limits(), placed(input), function, options, context());
  }
  std::mt19937_64 random{1};
};

TENON_WITH_DEVICE_TABLES_TOO(CrossGroups, Crossing);

TEST_P(CrossGroups, AgreeWithTwoLoops) {
  Keys keys = draw(random, 260, consecutive(0, 120));
  keys.insert(keys.begin() + 100, 40, -1);
  const Keys order = draw(random, keys.size(), consecutive(0, 9));
  const Table input =
      chopped(numbered("i", {{"k", text_of(keys)}, {"s", array_of(order)}}), random);
  for (const Pairing pairing : all_pairings) {
    for (const bool sort : {false, true}) {
      const auto place = [&](std::size_t i) {
        return std::tuple(sort && !order[i], sort ? order[i] : 0, i);
      };
      const Pairs wanted = nested_loop(keys.size(), keys.size(), [&](auto i, auto j) {
        return keys[i] == keys[j] && (keys[i] || sort) && pairs_up(pairing, place(i), place(j));
      });
      CrossGroupOptions options{.sort_by = std::vector<std::string>(sort, "s"),
                                .pairs = pairing,
                                .nulls_equal = sort,
                                .select = {{"l", "i_a"}, {"r", "i_b"}}};
      EXPECT_EQ(cross(input, options)->count(), wanted.size());
      for (const Hint hint : all_hints) {
        options.hint = hint;
        EXPECT_EQ(sorted(pairs_in(collected(cross(input, options)))), wanted);
      }
    }
  }
}

TEST_P(CrossGroups, HaveTheKeysAndThenEachMembersColumns) {
  const Table input = table({{"v", strings(R"(["x", "y", "z"])")}, {"k", ints("[1, 2, 1]")}});
  EXPECT_EQ(shown(cross(input)->to_table()), "k=1 v_a=x v_b=z");
  EXPECT_EQ(shown(cross(reader_of(input, 1))->to_table()), "k=1 v_a=x v_b=z");
  EXPECT_EQ(cross(input->Slice(0, 0))->to_table()->num_rows(), 0);
  EXPECT_EQ(cross(input->Slice(0, 2))->to_table()->num_rows(), 0);
  EXPECT_THAT([&] { cross(input, {.on = {"key"}}); },
              fails(ErrorKind::wrong_call, "the input", "key"));
  EXPECT_THAT([&] { cross_group(input, {}); }, fails(ErrorKind::wrong_call, "`on`"));
}

TEST_P(CrossGroups, AreCountedExplainedAndBoundedWithoutBeingMade) {
  Keys keys(100'000, 7);
  keys.insert(keys.end(), {3, 3, 5});
  const Table input = table({{"k", array_of(keys)}});
  EXPECT_EQ(cross(input)->count(), 4'999'950'001);
  EXPECT_THAT(cross(input)->explain(),
              testing::AllOf(HasSubstr("4999950001, in 2 groups"), HasSubstr("k = 7: 100000 rows"),
                             HasSubstr("k = 3: 2 rows, 1 pair\n"), HasSubstr("strategy skewed")));
  EXPECT_EQ(cross(input, {.limit = 1000})->to_table()->num_rows(), 1000);
  EXPECT_THAT([&] { cross(input, {.max_rows = 1000})->to_table(); },
              fails(ErrorKind::limit, "`max_rows = "));
  for (std::size_t row = 0; row < keys.size(); ++row) keys[row] = row / 20;
  EXPECT_THAT(cross(table({{"k", array_of(keys)}}))->explain(), HasSubstr("strategy uniform"));
}

TEST_P(CrossGroups, ExpandPastTwoToThe32) {
  constexpr std::uint32_t size = 100'000;
  const auto backend =
      GetParam() == Device::gpu ? detail::gpu_backend({}, 1) : detail::cpu_backend({});
  const detail::Vector<detail::Row> order(size + 3);
  std::iota(order.begin(), order.end(), 0);
  for (const Hint hint : {Hint::uniform, Hint::skewed}) {
    const detail::PairSpace space(
        2, [](std::size_t group) { return group ? 3 : size; }, Pairing::distinct, hint);
    const detail::Pairs last = backend->cross(order, space)->expand(space.pairs() - 5, 5);
    EXPECT_THAT(last.probe, ElementsAre(size - 3, size - 2, size, size, size + 1));
    EXPECT_THAT(last.build, ElementsAre(size - 1, size - 1, size + 1, size + 2, size + 2));
  }
}

TEST_P(CrossGroups, CallAFunctionForOneRowOrAnyNumber) {
  const Table input =
      table({{"k", ints("[1, 2, 1, 1, null, null]")}, {"v", ints("[1, 9, 3, null, 5, 5]")}});
  const auto gaps = CrossFunction::map([](udf::Setup& s) {
    const auto key = s.key["k"].as<std::int64_t>();
    const auto a = s.left["v"].as<std::int64_t>();
    const auto b = s.right["v"].as<std::int64_t>();
    s.copy("from", s.left["v"]);
    const auto gap = s.add<std::int64_t>("gap");
    return [=](udf::Pair pair, udf::PairRow& row) {
      if (pair[b])
        row.set(gap, pair[b].value_or(0) - pair[a].value_or(0) + 100 * pair[key].value_or(0));
    };
  });
  EXPECT_THAT(lines(cross(input, {}, gaps)->to_table()),
              ElementsAre("from=1 gap=102", "from=1 gap=null", "from=3 gap=null"));

  const auto repeats = CrossFunction::flat_map([](udf::Setup& s) {
    const auto b = s.right["v"].as<std::int64_t>();
    s.copy(s.key["k"]);
    return [=](udf::Pair pair, udf::PairRows& rows) {
      if (pair[b] == 5) throw std::runtime_error("five");
      for (int i = 0; i < 10'000 * pair[b].value_or(0); ++i) rows.emit();
    };
  });
  EXPECT_EQ(cross(input, {}, repeats)->to_table()->num_rows(), 30'000);
  EXPECT_EQ(cross(input, {.pairs = Pairing::ordered}, repeats)->count(), 80'000);
  EXPECT_THAT([&] { cross(input, {.nulls_equal = true}, repeats)->count(); },
              fails(ErrorKind::bad_data, "five", "k = null"));
}

}  // namespace
}  // namespace tenon::test
