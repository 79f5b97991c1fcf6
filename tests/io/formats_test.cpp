// What is written can be read again, and what cannot be read is named.
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

Table written_and_read(const Table& rows, const std::filesystem::path& path) {
  write(*scan(rows), path);
  return scan(open(path))->to_table();
}

TEST(Formats, ArrowKeepsEveryType) {
  const Folder folder;
  const Table rows = table(every_type());
  for (const char* name : {"file.arrow", "stream.arrows"})
    EXPECT_TRUE(written_and_read(rows, folder / name)->Equals(*rows));
}

TEST(Formats, ParquetKeepsEveryTypeThatItHasAndRefusesTheRest) {
  const Folder folder;
  for (const auto& column : every_type()) {
    const Table rows = table({column});
    const arrow::Type::type id = column.second->type_id();
    if (arrow::is_union(id) || arrow::is_interval(id) || id == arrow::Type::RUN_END_ENCODED) {
      EXPECT_THAT([&] { write(*scan(rows), folder / "no.parquet"); },
                  fails(ErrorKind::wrong_call, column.first, ".arrow"));
      continue;
    }
    // Parquet has one type of date.
    const Table wanted = id == arrow::Type::DATE64
                             ? table({{column.first, detail::cast(column.second, arrow::date32())}})
                             : rows;
    EXPECT_TRUE(written_and_read(rows, folder / "a.parquet")->Equals(*wanted)) << column.first;
  }
}

TEST(Formats, TextTakesEveryType) {
  const Folder folder;
  for (const char* name : {"a.csv", "a.tsv"}) {
    const Table back = written_and_read(table(every_type()), folder / name);
    EXPECT_EQ(back->ColumnNames(), table(every_type())->ColumnNames());
    EXPECT_EQ(back->num_rows(), 3);
  }
}

TEST(Formats, AllKeepPlainColumnsOverManyBlocks) {
  std::mt19937_64 random(1);
  const Folder folder;
  const Keys keys = draw(random, 300'000, scattered(random, 1000));
  const Table rows = numbered("n", {{"k", array_of(keys)}, {"text", text_of(keys)}});
  for (const char* name : {"a.parquet", "a.csv", "a.TSV", "a.jsonl", "a.arrow"}) {
    EXPECT_TRUE(written_and_read(rows, folder / name)->Equals(*rows)) << name;
    const JoinOptions options{.on = {"n"}, .keep_order = true, .select = {"k", "text", "n"}};
    EXPECT_TRUE(join(unwrap(rows->SelectColumns({2})), open(folder / name), options)
                    ->to_table()
                    ->Equals(*rows))
        << name;
  }
}

TEST(Formats, AnEmptyResultKeepsItsColumns) {
  const Folder folder;
  for (const char* name : {"a.parquet", "a.csv", "a.arrow"}) {
    const Table back = written_and_read(table({{"k", ints("[]")}}), folder / name);
    EXPECT_THAT(back->ColumnNames(), testing::ElementsAre("k"));
    EXPECT_EQ(back->num_rows(), 0);
  }
}

TEST(Formats, DictionariesMayChangeBetweenBatches) {
  const Folder folder;
  arrow::RecordBatchVector batches;
  for (const ArrayPtr& tags : {dictionary(arrow::utf8(), "[null]", "[]"),
                               dictionary(arrow::utf8(), "[1, 0]", R"(["a", "b"])"),
                               dictionary(arrow::utf8(), "[2, 0]", R"(["a", "b", "d"])"),
                               dictionary(arrow::utf8(), "[0, null, 1]", R"(["c", "a"])")}) {
    const ArrayPtr nested =
        unwrap(arrow::StructArray::Make({tags}, std::vector<std::string>{"inner"}));
    batches.push_back(unwrap(table({{"tag", tags}, {"nested", nested}})->CombineChunksToBatch()));
  }
  for (const char* name : {"a.arrow", "a.arrows", "a.parquet"}) {
    const Table back =
        written_and_read(unwrap(arrow::Table::FromRecordBatches(batches)), folder / name);
    for (const Table flat = unwrap(back->Flatten()); const auto& column : flat->columns()) {
      EXPECT_THAT(shown(*column),
                  testing::ElementsAre("null", "b", "a", "d", "a", "c", "null", "a"))
          << name;
    }
    EXPECT_EQ(written_and_read(back->Slice(0, 0), folder / name)->num_rows(), 0);
    const Table with_null = table({{"tag", dictionary(arrow::utf8(), "[0, 1]", R"(["a", null])")}});
    EXPECT_EQ(shown(written_and_read(with_null, folder / name)), "tag=a; tag=null");
  }
}

TEST(Formats, AreKnownByTheirFirstBytesWhereTheNameDoesNotTell) {
  const Folder folder;
  for (const Format format : {Format::parquet, Format::arrow, Format::jsonl}) {
    write(*scan(table({{"k", ints("[1]")}})), folder / "part-0", {.format = format});
    EXPECT_EQ(shown(scan(open(folder / "part-0"))->to_table()), "k=1");
  }
  EXPECT_THAT([&] { open(folder.put("a.xlsx", "PK")); },
              fails(ErrorKind::wrong_call, "a.xlsx", ".parquet"));
}

TEST(Formats, DamagedFilesAreNamed) {
  const Folder folder;
  EXPECT_THAT([&] { open(folder / "absent.csv"); },
              fails(ErrorKind::io, "absent.csv", "No such file"));
  EXPECT_THAT([&] { open(folder.put("empty.csv", "")); },
              fails(ErrorKind::bad_data, "empty.csv", "empty"));
  EXPECT_THAT([&] { open(folder.put("wide.csv", "a,b\n1,2\n3,4,5\n")); },
              fails(ErrorKind::bad_data, "wide.csv", "3,4,5"));
  for (const char* name : {"a.parquet", "a.arrow", "a.arrows", "a.jsonl"}) {
    write(*scan(table({{"k", text_of(Keys(100, 12))}})), folder / name);
    const std::string whole = folder.get(name);
    EXPECT_THAT(
        [&] { scan(open(folder.put(name, whole.substr(0, whole.size() - 30))))->to_table(); },
        testing::ThrowsMessage<Error>(testing::HasSubstr(name)));
  }
}

}  // namespace
}  // namespace tenon::test
