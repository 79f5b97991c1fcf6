// Conditions in SQL, the indicator, diff and diagnose.
#include "tests/ops/range/ranges.hpp"

namespace tenon::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TENON_WITH_DEVICE_TABLES_TOO(Explaining, OnRanges);

TEST_P(Explaining, ConditionAndIndicator) {
  const Keys left = draw(random, 60, consecutive(0, 9));
  const Keys right = draw(random, 80, consecutive(3, 9));
  Pairs passed = equal_keys(left, right);
  std::erase_if(passed, [](Pair pair) { return pair.first <= pair.second; });
  const std::array all_limits = {tiny_limits(), spilling()};
  for (const How how : {How::left, How::right, How::full}) {
    for (const detail::Limits& limits : on_cpu_else_first(all_limits, 1)) {
      const Table rows = result(
          numbered("l", {{"k", array_of(left)}}), numbered("r", {{"k", array_of(right)}}),
          JoinOptions{.on = {"k"}, .how = how, .condition = "l > r", .indicator = "side"}, limits);
      ASSERT_EQ(sorted(pairs_in(rows)), sorted(rows_for(how, passed, left.size(), right.size())));
      std::vector<std::string> sides;
      for (const auto& [l, r] : pairs_in(rows))
        sides.emplace_back(l == none ? "right" : r == none ? "left" : "both");
      ASSERT_EQ(shown(*rows->GetColumnByName("side")), sides);
    }
  }
}

TEST_P(Explaining, AConditionAndAFunctionBothCount) {
  const auto is_odd = [](udf::Setup& s) {
    return [r = s.right["r"].as<std::int64_t>()](udf::Pair pair) { return *pair[r] % 2 == 1; };
  };
  const NamedArrays keys = {{"k", ints("[1, 1, 1, 1]")}};
  EXPECT_EQ(
      pairs_in(result(
          numbered("l", keys), numbered("r", keys),
          JoinOptions{.on = {"k"}, .keep_order = true, .where = is_odd, .condition = "l > r"})),
      (Pairs{{2, 1}, {3, 1}}));
}

TEST_P(Explaining, CrossGroupCondition) {
  const Table people = table({{"zip", ints("[1, 1, 1, 2]")},
                              {"n", ints("[3, 1, 2, 9]")},
                              {"name", strings(R"(["Jon", "Mary", "john", "Jon"])")}});
  for (const auto& [condition, wanted] :
       {std::pair("n_a > n_b + 0 AND n_b = 1", "n_a=3 n_b=1"),
        {"n_a < n_b", "n_a=1 n_b=2"},
        {"levenshtein(lower(name_a), lower(name_b)) <= 1", "n_a=3 n_b=2"}}) {
    const CrossGroupOptions options{
        .on = {"zip"}, .select = {"n_a", "n_b"}, .condition = condition};
    EXPECT_EQ(shown(collected(cross_group(placed(people), options, context()))), wanted);
    EXPECT_EQ(cross_group(placed(people), options, context())->count(), 1);
  }
}

TEST_P(Explaining, Diff) {
  const Table before = table({{"id", ints("[1, 2, 3, 4, null]")},
                              {"v", array(arrow::float64(), "[null, 1, NaN, 0, 7]")},
                              {"w", ints("[1, 2, 3, 4, 5]")},
                              {"gone", ints("[0, 0, 0, 0, 0]")}});
  const Table after = table({{"id", ints("[null, 2, 3, 4, 5]")},
                             {"W", strings(R"(["5", "x", "3", "4", "5"])")},
                             {"v", array(arrow::float32(), "[7, null, NaN, 0, 1]")}});
  const auto rows =
      detail::diff_within(tiny_limits(), placed(before), placed(after),
                          {.on = {"id"}, .select = {"_change", "_columns", "id"}}, context());
  EXPECT_EQ(shown(collected(rows)),
            "_change=removed _columns=null id=1; _change=changed _columns=v,w id=2; _change=added "
            "_columns=null id=5");
  EXPECT_THAT(rows->stats().notes,
              ElementsAre(HasSubstr("has 'gone'"),
                          "1 added, 1 removed, 1 changed ('v' in 1, 'w' in 1), 3 unchanged"));
  const Table twice = table({{"id", ints("[null, 1, null]")}});
  EXPECT_THAT([&] { diff(placed(before), placed(twice), {.on = {"id"}}, context())->count(); },
              fails(ErrorKind::bad_data, "the new input", "id = null in row 3"));
}

TEST(Diff, OfEveryTypeWithItself) {
  const Table rows = numbered("id", every_type());
  EXPECT_EQ(diff(rows, rows, {.on = {"id"}})->to_table()->num_rows(), 0);
}

TEST_P(Explaining, Diagnose) {
  const Table left =
      table({{"k", strings(R"(["hot", "hot", "hot", "Ann ", "ANN", "zed", "zed", null, "one"])")}});
  const Table right = table({{"k", strings(R"(["hot", "hot", "ann", "one"])")}});
  const Diagnosis found =
      diagnose(placed(left), placed(right), JoinOptions{.on = {"k"}, .how = How::left, .limit = 1},
               context());
  EXPECT_EQ(found.text(), R"(The left join gives 12 rows.
  left:  )" + found.left.name +
                              R"(, on k (string)
  right: )" + found.right.name +
                              R"(, on k (string)

                                left   right
  rows                             9       4
  rows with no partner             5       1
  rows with a null key             1       0
  distinct keys                    5       3
  keys only on this side           3       1

Keys that multiply rows the most (left rows x right rows, by key alone):
  k = "hot": 3 x 2 = 6

Keys only on the left:
  k = "zed" (2 rows)
  k = "ANN" (1 row)
  k = "Ann " (1 row)

Keys only on the right:
  k = "ann" (1 row)

With `normalize = case`, the keys of 1 more left row would match.
With `normalize = case,space,unicode`, the keys of 2 more left rows would match.
)");
}

TEST(Diagnose, TypesThatDifferAndStreams) {
  const Table left = table({{"k", ints("[1, 2]")}, {"t", ints("[5, 9]")}});
  const Table right = table({{"k", strings(R"(["1"])")}, {"t", ints("[70]")}});
  const Diagnosis found = diagnose(reader_of(left, 1), reader_of(right, 1),
                                   BandOptions{.time = "t", .on = {"k"}, .before = 1, .after = 1});
  EXPECT_THAT(found.refusal.text(), HasSubstr("cannot compare left key"));
  EXPECT_EQ(std::tuple(found.result_rows, found.left.unmatched_keys, found.left.last_time,
                       found.right.first_time),
            std::tuple(0, 1, "9", "70"));
  EXPECT_THAT([&] { diagnose(left, right, JoinOptions{.on = {"x"}}); },
              fails(ErrorKind::wrong_call, "'x'"));
}

TEST_P(Explaining, TellsWhenNothingMatches) {
  const auto is_told = [](const std::string& left, const std::string& right,
                          const detail::Limits& limits) {
    bool told = false;
    Context own = context();
    own.on_no_match = [&] { told = true; };
    detail::join_within(limits, placed(table({{"k", ints(left)}})),
                        placed(table({{"k", ints(right)}})), JoinOptions{.on = {"k"}}, own)
        ->count();
    return told;
  };
  for (const detail::Limits& limits : {detail::Limits{}, {.build_rows = 3}}) {
    EXPECT_TRUE(is_told("[1, 2, 3, 4]", "[5, 6, 7, 8]", limits));
    EXPECT_FALSE(is_told("[1, 2, 3, 4]", "[4, 5, 6, 7]", limits));
    EXPECT_FALSE(is_told("[]", "[4]", limits));
  }
}

}  // namespace
}  // namespace tenon::test
