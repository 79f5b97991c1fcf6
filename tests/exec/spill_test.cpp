// Every operator, with limits so small that it goes in partitions, in blocks and through files,
// gives the rows that it gives in memory. The other suites hold those to the references.
#include "host/api/joins.hpp"
#include "host/ops/graph/api.hpp"
#include "host/ops/udj/udj.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using detail::Limits;
using Call = std::function<std::shared_ptr<Rows>(const Limits&, const Context&)>;

class Partitioned : public OnEachBackend {
 protected:
  static Limits few_rows() {
    Limits limits = tiny_limits();
    limits.build_rows = 20;
    limits.store_bytes = 500;
    limits.fan_out = 3;
    return limits;
  }

  /// 50 rows have the key 0.
  Table side(const std::string& name, std::size_t rows) {
    Keys keys = draw(random, rows - 50, consecutive(1, 40));
    keys.insert(keys.end(), 50, 0);
    std::ranges::shuffle(keys, random);
    return chopped(
        numbered(name, {{"k", array_of(keys)},
                        {"s", text_of(keys)},
                        {"t", array_of(draw(random, rows, consecutive(-20, 60), false))}}),
        random);
  }

  void expect_same(const Call& call, bool in_order, const Limits& limits = few_rows()) const {
    const Table whole = call({}, {.device = Device::cpu})->to_table();
    Context spilling = context();
    spilling.temp_dir = folder / "";
    const auto result = call(limits, spilling);
    const Table parted = result->to_table();
    ASSERT_TRUE(parted->schema()->Equals(whole->schema()));
    if (in_order) {
      ASSERT_EQ(shown(parted), shown(whole));
    } else {
      ASSERT_EQ(lines(parted), lines(whole));
    }
    EXPECT_GT(result->stats().spilled_bytes, 0);
    EXPECT_THAT(folder.names(), testing::IsEmpty());
    // A simulated GPU is slow, and counting takes the same paths on it.
    if (GetParam() == Device::cpu) {
      EXPECT_EQ(call(limits, spilling)->count(), whole->num_rows());
    }
  }

  template <class Options>
  static Call joining(const Table& a, const Table& b, const Options& options) {
    return [=](const Limits& limits, const Context& context) {
      return detail::join_within(limits, a, b, options, context);
    };
  }

  std::mt19937_64 random{1};
  Folder folder;
  Table left = side("l", 110);
  Table right = side("r", 130);
};

TENON_ON_EACH_BACKEND(Spilling, Partitioned);

TEST_P(Spilling, Join) {
  for (const How how : all_hows) {
    for (const bool ordered : {false, true}) {
      expect_same(joining(left, right, JoinOptions{.on = {"k"}, .how = how, .keep_order = ordered}),
                  ordered);
      if (GetParam() == Device::gpu) continue;
      expect_same(
          joining(right, left,
                  JoinOptions{
                      .on = {"s", "k"}, .how = how, .keep_order = ordered, .nulls_equal = true}),
          ordered);
    }
  }
}

TEST_P(Spilling, BandAndPredicate) {
  const auto odd_sum = [](udf::Setup& s) {
    return [a = s.left["l"].as<std::int64_t>(), b = s.right["r"].as<std::int64_t>()](
               udf::Pair pair) { return (pair[a].value_or(0) + pair[b].value_or(0)) % 2 == 1; };
  };
  for (const How how : all_hows) {
    BandOptions options{
        .time = "t", .on = {"k"}, .before = 1, .after = 2, .how = how, .keep_order = true};
    expect_same(joining(left, right, options), true);
    if (GetParam() == Device::gpu) continue;
    options.where = odd_sum;
    options.on = {};
    expect_same(joining(left, right, options), true);
    options.keep_order = false;
    expect_same(joining(left, right, options), false);
  }
}

TEST_P(Spilling, Asof) {
  for (const Direction direction : {Direction::backward, Direction::forward, Direction::nearest}) {
    expect_same(joining(left, right, AsofOptions{.time = "t", .on = {"k"}, .direction = direction}),
                true);
    if (GetParam() == Device::gpu) continue;
    expect_same(joining(left, right,
                        AsofOptions{.time = "t",
                                    .direction = direction,
                                    .tolerance = 1,
                                    .strict = true,
                                    .how = How::inner}),
                true);
  }
}

TEST_P(Spilling, CrossGroupAndProjection) {
  for (const Pairing pairing : all_pairings) {
    const CrossGroupOptions options{
        .on = {"s"}, .sort_by = {"t"}, .pairs = pairing, .select = {"l_a", "l_b"}};
    expect_same(
        [&](const Limits& limits, const Context& context) {
          return detail::cross_group_within(limits, left, {}, options, context);
        },
        false);
  }
  const Table edges = numbered("i", {{"a", array_of(Keys{1, 2, 1, 3, 4, 2, 5, 1})},
                                     {"via", array_of(Keys{7, 7, 7, 7, 7, 7, 8, 8})}});
  Limits three = few_rows();
  three.build_rows = 3;
  three.store_bytes = 0;
  expect_same(
      [&](const Limits& limits, const Context& context) {
        return detail::graph_within(limits, edges, graph::ProjectOptions{}, context);
      },
      false, three);
}

UdjFunction group_sizes() {
  return UdjFunction::of([](udf::Setup& s) {
    s.copy(s.left["l"]);
    s.copy(s.right["r"]);
    const auto sizes = s.add<std::int64_t>("sizes");
    return [=](udf::Key, udf::Group a, udf::Group b, udf::Out& out) {
      out.set(sizes, static_cast<std::int64_t>(a.size() * 1000 + b.size()));
      out.emit(a.empty() ? udf::no_row : a.size() / 2, b.empty() ? udf::no_row : 0);
    };
  });
}

TEST_P(Spilling, UserDefinedJoin) {
  for (const std::vector<ColumnPair>& on : {std::vector<ColumnPair>{"k"}, {"s", "t"}}) {
    expect_same(
        [&](const Limits& limits, const Context& context) {
          return detail::udj_within(limits, left, right, group_sizes(),
                                    {.on = on, .sort_by = {"t"}}, context);
        },
        false);
  }
}

TEST_P(Spilling, KeysOfDifferentTypesMeet) {
  const auto keyed = [](const std::string& name, const TypePtr& type, const std::string& json) {
    return numbered(name, {{"k", array(type, json)}});
  };
  Limits two = few_rows();
  two.build_rows = 2;
  two.store_bytes = 0;
  const Table whole = keyed("l", arrow::int8(), "[0, 1, 2, 3, -4, 5, null]");
  for (const Table& other :
       {keyed("r", arrow::float64(), "[-0.0, 1, 2.5, 2.5, 2.5, NaN, NaN, -4, null]"),
        keyed("r", arrow::decimal128(30, 1), R"(["0.0", "1.0", "2.5", "2.5", "-4.0"])"),
        keyed("r", arrow::uint64(), "[0, 1, 18446744073709551612, 18446744073709551612, 5]")}) {
    expect_same(
        joining(whole, other, JoinOptions{.on = {"k"}, .how = How::full, .keep_order = true}), true,
        two);
    expect_same(joining(other, whole, JoinOptions{.on = {"k"}, .keys_as_text = true}), false, two);
    expect_same(
        [&](const Limits& limits, const Context& context) {
          return detail::udj_within(limits, whole, other, group_sizes(), {.on = {"k"}}, context);
        },
        false, two);
  }
}

TEST_P(Spilling, EveryTypeComesBackFromAFile) {
  NamedArrays columns = every_type();
  columns.emplace_back("key", ints("[1, 2, 3]"));
  Limits two = few_rows();
  two.build_rows = 2;
  two.store_bytes = 0;
  expect_same(joining(table({{"key", ints("[3, 9, 1, 2]")}}), table(columns),
                      JoinOptions{.on = {"key"}, .how = How::left, .keep_order = true}),
              true, two);
}

TEST_P(Spilling, StreamsAndSmallMemories) {
  const JoinOptions options{
      .on = {"k"}, .how = How::full, .keep_order = true, .select = {"l", "r", "s_right"}};
  Limits limits = few_rows();
  limits.build_rows = 1000;
  limits.partition_bytes = 3000;
  expect_same(
      [&](const Limits& given, const Context& context) {
        return detail::join_within(given, reader_of(left, 7), reader_of(right, 9), options,
                                   context);
      },
      true, limits);
  if (GetParam() == Device::cpu) return;
  limits.partition_bytes = 1 << 20;
  limits.gpu_bytes = 4000;
  expect_same(joining(left, right, options), true, limits);
}

TEST_P(Spilling, ValidateNamesTheRepeat) {
  Keys keys;
  for (const std::int64_t key : consecutive(0, 100)) keys.emplace_back(key);
  keys.resize(160);
  const auto count = [&] {
    return rows(left, table({{"k", array_of(keys)}}),
                {.on = {"k"}, .how = How::left, .validate = Validate::many_to_one}, few_rows())
        ->count();
  };
  EXPECT_EQ(count(), left->num_rows());
  keys[150] = 77;
  EXPECT_THAT(count, fails(ErrorKind::bad_data, "k = 77 in row 151"));
  keys.assign(100, 5);
  EXPECT_THAT(count, fails(ErrorKind::bad_data, "k = 5 in row 2"));
}

TEST_P(Spilling, CountUnmatchedRows) {
  const Table a = table({{"k", array_of(draw(random, 90, consecutive(0, 90), false))}});
  const Table b = table({{"k", array_of(draw(random, 70, consecutive(30, 90), false))}});
  Context counting = context();
  counting.count_unmatched = true;
  for (const Limits& limits : {Limits{}, few_rows()}) {
    for (const How how : all_hows) {
      const auto result =
          detail::join_within(limits, a, b, JoinOptions{.on = {"k"}, .how = how}, counting);
      EXPECT_EQ(result->to_table()->num_rows(), join(a, b, {.on = {"k"}, .how = how})->count());
      const Stats::Unmatched found = result->stats().unmatched.value_or(Stats::Unmatched{});
      EXPECT_EQ(found.left, join(a, b, {.on = {"k"}, .how = How::anti})->count());
      EXPECT_EQ(found.right, join(b, a, {.on = {"k"}, .how = How::anti})->count());
    }
  }
}

TEST_P(Spilling, StopEarlyAndReportABadFolder) {
  EXPECT_EQ(rows(left, right, {.on = {"k"}, .limit = 5}, few_rows())->to_table()->num_rows(), 5);
  detail::BatchPtr first;
  EXPECT_TRUE(
      rows(left, right, {.on = {"k"}, .keep_order = true}, few_rows())->ReadNext(&first).ok());
  EXPECT_THAT(
      [&] {
        joining(left, right, JoinOptions{.on = {"k"}})(few_rows(), {.temp_dir = folder / "absent"})
            ->count();
      },
      fails(ErrorKind::io, "absent", "`temp_dir`"));
}

TEST(Paging, OneKeyLargerThanMemoryReachesAFunction) {
  const Keys same(1'200'000, 7);
  const Table many =
      numbered("l", {{"k", detail::cast(array_of(same), arrow::int32())}, {"v", text_of(same)}});
  const auto sum = UdjFunction::of([](udf::Setup& s) {
    return
        [l = s.left["l"].as<std::int64_t>(), v = s.left["v"].as<udf::Text>(),
         total = s.add<std::int64_t>("total")](udf::Key, udf::Group a, udf::Group, udf::Out& out) {
          std::int64_t all = 0;
          for (std::size_t row = 0; row < a.size(); ++row)
            all += a[v][row] == a[v][0] ? a[l][row] : 0;
          out.set(total, all);
          out.emit();
        };
  });
  const auto result =
      udj(many, many->Slice(0, 1), sum, {.on = {"k"}}, {.device = Device::cpu, .memory_limit = 1});
  EXPECT_EQ(shown(result->to_table()), "total=719999400000");
  EXPECT_GT(result->stats().spilled_bytes, 9'000'000);
}

}  // namespace
}  // namespace tenon::test
