// SQL on each backend, and in partitions. tests/cli compares whole queries with DuckDB.
#include "host/sql/lowering/script.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

class SqlFixture : public OnEachBackend {
 protected:
  /// A row of both tables: its key, which may be null, and a value.
  struct Record {
    std::optional<std::int64_t> k;
    std::int64_t v;
  };

  SqlFixture() {
    std::mt19937_64 random(1);
    for (const int side : {0, 1}) {
      Keys keys;
      Keys values;
      for (int row = 0; row < 300; ++row) {
        keys.push_back(random() % 9 == 0 ? std::nullopt
                                         : std::optional<std::int64_t>(random() % 60));
        values.emplace_back(random() % 50);
        records[side].push_back({keys.back(), *values.back()});
      }
      const char* name = side == 0 ? "l" : "r";
      const Table rows =
          numbered(name, {{"k", array_of(keys)}, {"v", array_of(values)}, {"s", text_of(keys)}});
      options.tables.emplace(name, Input(chopped(rows, random)));
    }
  }

  static detail::Limits small_memory() {
    detail::Limits limits = tiny_limits();
    limits.partition_bytes = 8000;
    limits.store_bytes = 2000;
    limits.fan_out = 3;
    return limits;
  }

  Table run(const std::string& query, const detail::Limits& limits = small_memory()) const {
    SqlOptions own = options;
    for (auto& [name, table] : own.tables) table = placed(std::get<Input>(table));
    Table rows = collected(detail::sql_within(limits, query, own, context()).rows);
    EXPECT_EQ(rows->ValidateFull().ToString(), "OK");
    return rows;
  }

  /// By nested loops.
  template <class Match>
  Pairs expected(const std::vector<Record>& right, bool pads_left_rows, Match match) const {
    Pairs pairs;
    for (std::int64_t i = 0; const Record& a : records[0]) {
      const std::size_t before = pairs.size();
      for (std::int64_t j = 0; j < std::ssize(right); ++j) {
        if (a.k && a.k == right[j].k && match(a.v, right[j].v)) pairs.emplace_back(i, j);
      }
      if (pads_left_rows && pairs.size() == before) pairs.emplace_back(i, none);
      ++i;
    }
    return pairs;
  }

  std::array<std::vector<Record>, 2> records;
  SqlOptions options;
};

TENON_WITH_DEVICE_TABLES_TOO(Sql, SqlFixture);

TEST_P(Sql, EachMethodOfJoining) {
  const std::string order = " ORDER BY 1, 2";
  EXPECT_EQ(pairs_in(run("SELECT l, r FROM l LEFT JOIN r ON l.s = r.s AND l.v + r.v > 40" + order)),
            expected(records[1], true, [](auto a, auto b) { return a + b > 40; }));
  EXPECT_EQ(pairs_in(run("SELECT l, r FROM l, r WHERE l.k = r.k AND abs(l.v - r.v) < 9" + order)),
            expected(records[1], false, [](auto a, auto b) { return std::abs(a - b) < 9; }));
  EXPECT_EQ(
      pairs_in(run("SELECT a.l, b.l AS r FROM l a JOIN l b ON a.k = b.k AND a.v > b.v" + order)),
      expected(records[0], false, std::greater()));
}

TEST_P(Sql, GroupsAndSortsInPartitionsAsInMemory) {
  for (const char* query : {
           "SELECT l.s, r.v, count(*), sum(l.v), max(r.s), count(DISTINCT l.v) FROM l JOIN r USING "
           "(k) GROUP BY 1, 2 ORDER BY 1 DESC NULLS FIRST, 2",
           "SELECT s, l FROM l ORDER BY s, l DESC LIMIT 7 OFFSET 40",
           "SELECT l, sum(v) OVER (PARTITION BY s ORDER BY l), median(v) OVER (PARTITION BY k) "
           "FROM l ORDER BY l",
           "SELECT l FROM l WHERE v IN (SELECT v FROM r WHERE r.k < l.k) OR k NOT IN (SELECT k "
           "FROM r WHERE r.v = l.v) ORDER BY l",
           "SELECT k, v % 3 FROM l EXCEPT ALL SELECT k, v % 3 FROM r UNION SELECT 1, 1 ORDER BY 1, "
           "2",
           "SELECT DISTINCT x.v + r.v FROM (SELECT * FROM l LIMIT 200) x ASOF JOIN r ON x.l >= r.r "
           "ORDER BY 1",
       }) {
    EXPECT_EQ(shown(run(query)), shown(run(query, {}))) << query;
  }
}

TEST_P(Sql, ArithmeticAndAggregatesAreThoseOfPlainLoops) {
  struct Totals {
    std::int64_t rows = 0;
    std::int64_t cents = 0;
    std::int64_t most = -1000;
  };
  std::map<std::int64_t, Totals> groups;
  for (const auto& [k, v] : records[0]) {
    if (!k || *k * 2 <= v - 20) continue;
    Totals& own = groups[*k];
    ++own.rows;
    own.cents += v > 25 ? (*k - v) * 125 : v * 100;
    own.most = std::max(own.most, v - *k);
  }
  std::string wanted;
  for (const auto& [k, own] : groups) {
    wanted.append(wanted.empty() ? "k=" : "; k=").append(std::to_string(k));
    wanted.append(" n=").append(std::to_string(own.rows)).append(" cents=");
    wanted.append(std::to_string(own.cents)).append(" most=").append(std::to_string(own.most));
  }
  const std::string query =
      "SELECT k, count(*) n, (sum(CASE WHEN v > 25 THEN (k - v) * 1.25 ELSE v END) * 100)::bigint "
      "cents, max(v - k) most FROM l WHERE k * 2 > v - 20 GROUP BY k ORDER BY k";
  EXPECT_EQ(shown(run(query)), wanted);
  EXPECT_EQ(shown(run(query, {})), wanted);
}

TEST_P(Sql, SumsCarryAndOverflowsAreErrors) {
  EXPECT_EQ(shown(run("SELECT sum((l - l - 1) * 9000000000000000000.0)::text s, sum(l / 4) q, "
                      "min(l * 12345678901234567890123.0 + 1)::text m FROM l",
                      {})),
            "s=-2700000000000000000000.0 q=11212.5 m=1.0");
  EXPECT_EQ(
      shown(run("SELECT sum(l - l - 9000000000000000000)::text s FROM l WHERE l < 1 UNION ALL "
                "SELECT (avg(l - l - 9000000000000000000) = -9e18)::text FROM l",
                {})),
      "s=-9000000000000000000; s=true");
  EXPECT_THROW(run("SELECT l * 9000000000000000000 FROM l", {}), Error);
}

TEST(SqlLibrary, EveryTypePassesThroughFiltersJoinsAndSorts) {
  const Table all = numbered("n", every_type());
  const Table got = sql("SELECT a.* FROM t a JOIN t b USING (n) WHERE a.n <> 1 ORDER BY a.n",
                        {.tables = {{"t", Input(all)}}})
                        ->to_table();
  EXPECT_EQ(got->ValidateFull().ToString(), "OK");
  for (int i = 0; i < all->num_columns(); ++i) {
    std::vector<std::string> wanted = shown(*all->column(i));
    wanted.erase(wanted.begin() + 1);
    EXPECT_EQ(shown(*got->column(i)), wanted) << all->field(i)->ToString();
    EXPECT_TRUE(got->field(i)->type()->Equals(all->field(i)->type()));
  }
}

TEST(SqlLibrary, EveryTypeIsComputedOnOrRefusedBeforeAnyRowIsRead) {
  std::map<std::string, int> answered;
  for (const auto& [name, values] : every_type()) {
    const SqlOptions options{.tables = {{"t", Input(table({{"c", values}}))}}};
    for (const char* query :
         {"SELECT DISTINCT c FROM t", "SELECT c FROM t ORDER BY c DESC",
          "SELECT min(c), max(c) FROM t", "SELECT count(c), count(DISTINCT c) FROM t",
          "SELECT max(c), sum(c) FROM t GROUP BY c IS NULL", "SELECT c = c, coalesce(c, c) FROM t",
          "SELECT concat(c), CASE WHEN c IS NULL THEN c END FROM t",
          "SELECT 1 FROM t a JOIN t b ON a.c = b.c"}) {
      std::shared_ptr<Rows> rows;
      answered.try_emplace(query);
      try {
        rows = sql(query, options);
        ++answered[query];
      } catch (const Error& error) {
        EXPECT_EQ(error.kind(), ErrorKind::wrong_call) << error.what();
        continue;
      }
      const auto got = rows->ToTable();
      EXPECT_EQ(got.ok() ? (*got)->ValidateFull().ToString() : got.status().ToString(), "OK")
          << values->type()->ToString() << ": " << query;
    }
  }
  // Only numbers have a sum. The other queries refuse little but nested types.
  for (const auto& [query, types] : answered)
    EXPECT_GE(types * 100 / std::ssize(every_type()),
              query.find("sum(") == std::string::npos ? 70 : 35)
        << query;
}

TEST(SqlLibrary, TakesAFunctionFromTheCaller) {
  const auto sizes = UdjFunction::of([](udf::Setup& setup) {
    setup.copy(setup.key.key(0));
    return [size = setup.add<std::int64_t>("size")](udf::Key, udf::Group a, udf::Group b,
                                                    udf::Out& out) {
      out.set(size, static_cast<std::int64_t>(a.size() + b.size()));
      out.emit();
    };
  });
  const SqlOptions options{.tables = {{"t", Input(table({{"k", ints("[1, 2, 1]")}}))}},
                           .functions = {{"sizes", sizes}}};
  EXPECT_EQ(
      shown(sql("SELECT * FROM t a JOIN t b ON a.k = b.k + 1 USING sizes() r AS (k, n) ORDER BY k",
                options)
                ->to_table()),
      "k=1 n=2; k=2 n=3; k=3 n=1");
}

}  // namespace
}  // namespace tenon::test
