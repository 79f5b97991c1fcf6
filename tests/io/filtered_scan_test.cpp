// A Parquet scan filters rows while it decodes them. A table in memory does not, and is the
// reference.
#include <arrow/io/file.h>
#include <parquet/arrow/writer.h>

#include "host/column/filters.hpp"
#include "host/sql/lowering/script.hpp"
#include "tenon/files.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

/// Numbers, decimals and text, with few values and with many, and a column that Arrow reads.
Table rows_to_filter(std::mt19937_64& random, std::int64_t rows) {
  const auto numbers = [&](std::uint64_t distinct, bool nulls) {
    Keys keys(rows);
    for (Key& key : keys) {
      if (!nulls || random() % 5 != 0) key = random() % distinct;
    }
    return keys;
  };
  const auto as_decimals = [](const Keys& keys, int digits) {
    return detail::cast(detail::cast(array_of(keys), arrow::decimal128(21, 2)),
                        arrow::decimal128(digits, 2));
  };
  return numbered("n", {{"k", array_of(numbers(500, false))},
                        {"few", detail::cast(array_of(numbers(7, true)), arrow::int32())},
                        {"price", as_decimals(numbers(90, false), 7)},
                        {"wide", as_decimals(numbers(900, true), 30)},
                        {"word", text_of(numbers(9, true))},
                        {"text", detail::cast(text_of(numbers(5000, false)), arrow::utf8_view())},
                        {"flag", detail::cast(array_of(numbers(2, true)), arrow::boolean())}});
}

class FilteredScan : public testing::TestWithParam<int> {};

TEST_P(FilteredScan, GivesTheRowsOfATableInMemory) {
  std::mt19937_64 random(GetParam());
  const Table rows = rows_to_filter(random, 3000);
  const Folder folder;
  parquet::WriterProperties::Builder properties;
  properties.data_pagesize(300)->write_batch_size(70)->dictionary_pagesize_limit(4000);
  properties.enable_store_decimal_as_integer();
  if (GetParam() % 2 == 1) properties.disable_dictionary();
  detail::check(parquet::arrow::WriteTable(
      *rows, arrow::default_memory_pool(),
      unwrap(arrow::io::FileOutputStream::Open(folder / "t.parquet")), 1100, properties.build(),
      parquet::ArrowWriterProperties::Builder().store_schema()->build()));
  detail::Limits limits;
  limits.batch_rows = GetParam() < 2 ? 1000 : 97;
  limits.batch_bytes = GetParam() < 4 ? 1 << 20 : 900;

  for (const std::string rest :
       {"WHERE k < 20", "WHERE k > 3 AND price < 80 AND few <> 2", "WHERE n % 700 > 600 AND flag",
        "WHERE word IS NULL OR word LIKE '%3%'",
        "WHERE text LIKE '%1' AND wide > price AND word > ''",
        "WHERE k IN (SELECT n * 9 FROM t) AND few IN (SELECT few FROM t WHERE few < 3)",
        "JOIN (SELECT k, count(*) FROM t GROUP BY k) USING (k) WHERE k IN (SELECT n FROM t LIMIT "
        "30)",
        "LEFT JOIN (SELECT n AS k, k AS j FROM t) USING (k) WHERE j NOT IN (SELECT n FROM t WHERE "
        "flag)",
        "ANTI JOIN (SELECT k FROM t WHERE n < 300) USING (k) WHERE k IN (SELECT n FROM t LIMIT "
        "90)"}) {
    const auto run = [&](const Input& input, const std::string& items) {
      return lines(detail::sql_within(limits, ("SELECT " + items).append(" FROM t ").append(rest),
                                      {.tables = {{"t", input}}}, {.device = Device::cpu})
                       .rows->to_table());
    };
    for (const char* items : {"*", "count(*)"}) {
      const std::vector<std::string> wanted = run(Input(rows), items);
      ASSERT_FALSE(wanted.empty()) << rest;
      EXPECT_EQ(run(open(folder / "t.parquet"), items), wanted) << rest;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, FilteredScan, testing::Range(0, 6));

TEST(KeyFilter, PassesEveryKeyAndFewOthers) {
  std::mt19937_64 random(1);
  for (const int shift : {0, 44}) {  // hashes, and a bit for each value
    Keys keys(2000);
    for (Key& key : keys) key = static_cast<std::int64_t>(random()) >> shift | 1;
    const auto filter = detail::KeyFilter::of(*array_of(keys));
    EXPECT_EQ(filter->passing(*array_of(keys)).size(), keys.size());
    for (Key& key : keys) key = *key ^ 1;
    EXPECT_LE(filter->passing(*array_of(keys)).size(), shift == 0 ? 200U : 0U);
  }
}

}  // namespace
}  // namespace tenon::test
