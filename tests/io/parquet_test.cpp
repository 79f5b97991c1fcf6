// Our own pages against Arrow's reader, and their statistics against Arrow's writer.
#include <arrow/builder.h>
#include <arrow/io/file.h>
#include <arrow/util/compression.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include "host/api/joins.hpp"
#include "host/exec/plan/result.hpp"
#include "host/io/common/snappy.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using detail::cast;
using detail::check;
using parquet::Encoding;

void write_with_arrow(const Table& rows, const std::filesystem::path& path, std::int64_t group_rows,
                      const std::shared_ptr<parquet::ArrowWriterProperties>& properties =
                          parquet::ArrowWriterProperties::Builder().store_schema()->build()) {
  check(parquet::arrow::WriteTable(*rows, arrow::default_memory_pool(),
                                   unwrap(arrow::io::FileOutputStream::Open(path)), group_rows,
                                   parquet::default_writer_properties(), properties));
}

std::shared_ptr<parquet::FileMetaData> footer_of(const std::filesystem::path& path) {
  return parquet::ParquetFileReader::OpenFile(path)->metadata();
}

/// Random values of `bits` bits; the last is as far from the rest as can be.
Keys noise(std::mt19937_64& random, std::size_t rows, int bits, bool nulls) {
  Keys keys(rows);
  for (Key& key : keys) {
    if (!nulls || random() % 3 != 0) key = static_cast<std::int64_t>(random()) >> (64 - bits);
  }
  keys.back() = std::numeric_limits<std::int64_t>::min() >> (bits > 32 ? 0 : 32);
  return keys;
}

/// Values from a pool of `distinct`, in runs of every length up to `longest`.
Keys runs(std::mt19937_64& random, std::size_t rows, std::size_t distinct, std::size_t longest,
          bool nulls) {
  const std::vector<std::int64_t> pool = scattered(random, distinct);
  Keys keys;
  while (keys.size() < rows) {
    const Key key = nulls && random() % 5 == 0 ? Key{} : pool[random() % distinct];
    keys.insert(keys.end(), 1 + random() % longest, key);
  }
  keys.resize(rows);
  return keys;
}

/// Ever shorter tails of one list, as a group's pairs have on their second side.
Keys rounds(std::mt19937_64& random, std::size_t rows) {
  const std::vector<std::int64_t> list = scattered(random, 400);
  Keys keys;
  for (int first = 0; keys.size() < rows; ++first)
    keys.insert(keys.end(), list.begin() + first, list.end());
  keys.resize(rows);
  return keys;
}

ArrayPtr with_prefix(const ArrayPtr& text) {
  arrow::StringBuilder longer;
  for (const arrow::StringArray values(text->data()); const auto value : values)
    check(value ? longer.Append(std::string("item-").append(*value)) : longer.AppendNull());
  return unwrap(longer.Finish());
}

class OnEachCodec : public OnEachBackend {
 protected:
  /// By this backend's encoder and decoder.
  static void save(const Table& rows, const std::filesystem::path& path,
                   const WriteOptions& options = {}) {
    write(*scan(GetParam() == Device::gpu ? Input(on_gpu(rows)) : Input(rows)), path, options);
  }
  static Table loaded(const std::filesystem::path& path) {
    Context strict = context();
    strict.notice = [](const std::string& note) { ADD_FAILURE() << note; };
    return scan(open(path), strict)->to_table();
  }
};
TENON_ON_EACH_BACKEND(ParquetPages, OnEachCodec);

Table read_with_arrow(const std::filesystem::path& path) {
  const auto file = unwrap(parquet::arrow::OpenFile(unwrap(arrow::io::ReadableFile::Open(path)),
                                                    arrow::default_memory_pool()));
  return unwrap(unwrap(file->GetRecordBatchReader())->ToTable());
}

TEST_P(ParquetPages, PagesAndStatisticsAreRightAtEverySize) {
  std::mt19937_64 random(1);
  const Folder folder;
  for (const std::size_t size : {1, 2, 64, 65, 66, 256, 257, 258, 1025, 1026, 5000, 34'000}) {
    for (const bool nulls : {false, true}) {
      SCOPED_TRACE(size);
      const ArrayPtr narrow = array_of(noise(random, size, 20, nulls));
      const ArrayPtr wide = array_of(noise(random, size, 64, nulls));
      const ArrayPtr text = text_of(noise(random, size, 40, nulls));
      const Table rows = numbered(
          "n",
          {{"narrow", narrow},
           {"wide", wide},
           {"mid", array_of(noise(random, size, 45, nulls))},
           {"i32", cast(narrow, arrow::int32())},
           {"u32", unwrap(cast(narrow, arrow::int32())->View(arrow::uint32()))},
           {"u64", unwrap(wide->View(arrow::uint64()))},
           {"real", cast(narrow, arrow::float64())},
           {"time", cast(narrow, arrow::timestamp(arrow::TimeUnit::NANO))},
           {"text", text},
           {"prefixed", with_prefix(text)},
           {"large", cast(text, arrow::large_binary())},
           {"one", array_of(runs(random, size, 1, 9, nulls))},
           {"few", array_of(runs(random, size, 300, 1, nulls))},
           {"few_reals", cast(array_of(draw(random, size, consecutive(-3, 9))), arrow::float32())},
           {"runs", array_of(runs(random, size, 5000, 30, nulls))},
           {"text_runs", text_of(runs(random, size, 3000, 20, nulls))},
           {"rounds", array_of(rounds(random, size))},
           {"text_rounds", text_of(rounds(random, size))},
           {"with.dot", wide}});
      save(chopped(rows, random), folder / "ours.parquet");
      ASSERT_TRUE(read_with_arrow(folder / "ours.parquet")->Equals(*rows));
      ASSERT_TRUE(loaded(folder / "ours.parquet")->Equals(*rows));

      write_with_arrow(rows, folder / "theirs.parquet", rows->num_rows());
      ASSERT_TRUE(loaded(folder / "theirs.parquet")->Equals(*rows));
      const auto ours = footer_of(folder / "ours.parquet");
      const auto theirs = footer_of(folder / "theirs.parquet");
      for (int i = 0; i < rows->num_columns(); ++i) {
        EXPECT_TRUE(ours->RowGroup(0)->ColumnChunk(i)->statistics()->Equals(
            *theirs->RowGroup(0)->ColumnChunk(i)->statistics()))
            << rows->field(i)->name();
      }
    }
  }
}

TEST_P(ParquetPages, EachColumnGetsItsOwnEncoding) {
  std::mt19937_64 random(1);
  const Folder folder;
  const Table rows = numbered("n", {{"few", text_of(draw(random, 50'000, consecutive(0, 30)))},
                                    {"noise", array_of(noise(random, 50'000, 64, false))},
                                    {"names", text_of(noise(random, 50'000, 40, false))}});
  save(rows, folder / "a.parquet");
  const auto footer = footer_of(folder / "a.parquet");
  const auto expect = [&](int column, Encoding::type encoding, arrow::Compression::type codec) {
    EXPECT_THAT(footer->RowGroup(0)->ColumnChunk(column)->encodings(), testing::Contains(encoding));
    EXPECT_EQ(footer->RowGroup(0)->ColumnChunk(column)->compression(), codec);
  };
  expect(0, Encoding::RLE_DICTIONARY, arrow::Compression::UNCOMPRESSED);  // random indices
  expect(1, Encoding::PLAIN, arrow::Compression::UNCOMPRESSED);
  expect(2, Encoding::DELTA_LENGTH_BYTE_ARRAY, arrow::Compression::SNAPPY);
  expect(3, Encoding::DELTA_BINARY_PACKED, arrow::Compression::SNAPPY);
}

TEST(Parquet, SnappyIsDecodedAndItsDamageRefused) {
  std::mt19937_64 random(1);
  const auto codec = unwrap(arrow::util::Codec::Create(arrow::Compression::SNAPPY));
  for (const std::size_t size : {0, 1, 17, 81, 500, 200'000}) {
    for (const std::size_t reach : {1, 3, 9, 17, 3000}) {
      const ByteString plain = repetitive_bytes(random, size, reach);
      std::vector<std::uint8_t> packed(codec->MaxCompressedLen(size, nullptr));
      packed.resize(unwrap(codec->Compress(size, plain.data(), packed.size(), packed.data())));
      ASSERT_TRUE(std::ranges::equal(detail::from_snappy(packed), plain)) << size << ' ' << reach;
      packed.pop_back();
      EXPECT_THAT([&] { detail::from_snappy(packed); }, fails(ErrorKind::bad_data, "damaged"));
    }
  }
}

TEST_P(ParquetPages, RowGroupsOutsideTheKeysRangeAreSkipped) {
  const Folder folder;
  Keys keys(1000);
  std::iota(keys.begin(), keys.end(), -500);
  write(*scan(table({{"k", array_of(keys)}})), folder / "a.parquet", {.row_group_rows = 100});
  const int in_range = GetParam() == Device::cpu ? 2 : 300;  // the CPU also tests each key
  for (const auto& [how, rows, read] :
       {std::tuple(How::anti, 998, 1000), {How::inner, 2, in_range}}) {
    if (how == How::inner)
      folder.put("a.parquet", folder.get("a.parquet").replace(4, 9, 9, '\xFF'));
    const auto result =
        join(open(folder / "a.parquet"), table({{"k", ints("[-101, 0]")}}),
             {.on = {"k"}, .how = how}, {.device = GetParam(), .count_unmatched = true});
    EXPECT_EQ(result->count(), rows);
    const Stats stats = result->stats();
    EXPECT_EQ(std::ranges::find(stats.steps, "read left", &Stats::Step::name)->rows, read);
    EXPECT_EQ(stats.unmatched.value_or(Stats::Unmatched{}).left, 998);
  }
}

TEST_P(ParquetPages, EveryCodecIsReadBack) {
  std::mt19937_64 random(1);
  const Folder folder;
  const Table rows = numbered(
      "n", {{"text", text_of(noise(random, 3000, 30, true))}, {"few", array_of(Keys(3000, 1))}});
  for (const char* codec : {"snappy", "zstd", "gzip", "brotli", "lz4", "none"}) {
    save(rows, folder / "a.parquet", {.compression = codec});
    EXPECT_TRUE(loaded(folder / "a.parquet")->Equals(*rows)) << codec;
  }
}

TEST_P(ParquetPages, ManyRowGroupsGoInAndOut) {
  std::mt19937_64 random(1);
  const Folder folder;
  const Keys keys = draw(random, 2000, consecutive(0, 3000), false);
  write_with_arrow(numbered("l", {{"k", array_of(keys)}}), folder / "l.parquet", 37);
  write_with_arrow(numbered("r", {{"k", array_of(keys)}}), folder / "r.parquet", 301);
  write(*detail::join_within(tiny_limits(), open(folder / "l.parquet"), open(folder / "r.parquet"),
                             JoinOptions{.on = {"k"}, .how = How::full, .keep_order = true},
                             context()),
        folder / "out.parquet");
  EXPECT_GT(footer_of(folder / "out.parquet")->num_row_groups(), 10);
  EXPECT_EQ(pairs_in(scan(open(folder / "out.parquet"))->to_table()),
            rows_for(How::full, equal_keys(keys, keys), 2000, 2000));
}

TEST_P(ParquetPages, OddValuesGetArrowsStatisticsOrNone) {
  const Folder folder;
  const Table rows = table({{"nan", array(arrow::float64(), "[1, NaN, 3]")},
                            {"zeros", array(arrow::float32(), "[0.0, -0.0, null]")},
                            {"none", strings("[null, null, null]")},
                            {"empty", strings(R"(["", "", ""])")},
                            {"high", strings(R"(["a", "\u00e9", "ab"])")}});
  save(rows, folder / "ours.parquet");
  EXPECT_EQ(shown(read_with_arrow(folder / "ours.parquet")), shown(rows));
  write_with_arrow(rows, folder / "theirs.parquet", 3);
  const auto ours = footer_of(folder / "ours.parquet");
  const auto theirs = footer_of(folder / "theirs.parquet");
  EXPECT_FALSE(ours->RowGroup(0)->ColumnChunk(0)->statistics()->HasMinMax());
  for (int i = 1; i < rows->num_columns(); ++i) {
    const auto own = ours->RowGroup(0)->ColumnChunk(i)->statistics();
    const auto other = theirs->RowGroup(0)->ColumnChunk(i)->statistics();
    EXPECT_EQ(std::tuple(own->EncodeMin(), own->EncodeMax(), own->null_count()),
              std::tuple(other->EncodeMin(), other->EncodeMax(), other->null_count()));
  }
}

TEST_P(ParquetPages, TextInSmallDictionariesStaysIndices) {
  std::mt19937_64 random(1);
  const Folder folder;
  create_directory(folder / "r");
  const auto side = [&](const std::string& name, std::int64_t first, const std::string& file) {
    Keys keys(6000);
    std::iota(keys.begin(), keys.end(), first);
    std::ranges::shuffle(keys, random);
    Keys tags = draw(random, 6000, consecutive(first, 4));
    std::fill_n(tags.begin(), 2000, Key{});  // a row group with an empty dictionary
    const ArrayPtr text = text_of(tags);
    write_with_arrow(table({{"k", array_of(keys)},
                            {name, text},
                            {name + ".large", cast(text, arrow::large_binary())}}),
                     folder / file, 2000);
  };
  side("l", 2, "l.parquet");
  side("r", 0, "r/a.parquet");
  side("r", 5990, "r/b.parquet");
  for (const char* input : {"l.parquet", "r"}) {
    const detail::SourcePtr source = detail::Source::of(open(folder / input));
    EXPECT_EQ(source->with_indices(0), nullptr);
    ASSERT_NE(source->with_indices(1), nullptr);
  }
  const auto joined = [&](const Context& where) {
    return join(open(folder / "l.parquet"), open(folder / "r"),
                {.on = {"k"}, .how = How::full, .keep_order = true}, where);
  };
  const Table expected = joined({.device = Device::cpu})->to_table();
  write(*joined(context()), folder / "out.parquet", {.row_group_rows = 5000});
  EXPECT_TRUE(read_with_arrow(folder / "out.parquet")->Equals(*expected));

  const auto rows = joined(context());
  detail::as_result(*rows).keep_indices();
  const auto batch = unwrap(rows->Next());
  for (int i = 1; i < batch->num_columns(); ++i)
    EXPECT_EQ(batch->column(i)->type_id(), arrow::Type::DICTIONARY);
}

TEST_P(ParquetPages, LegacyTimestampsNeverWrap) {
  const Folder folder;
  const auto legacy =
      parquet::ArrowWriterProperties::Builder().enable_deprecated_int96_timestamps()->build();
  for (const ArrayPtr& times :
       {array(arrow::timestamp(arrow::TimeUnit::MICRO), R"(["9999-12-31", null, "0001-01-01"])"),
        array(arrow::timestamp(arrow::TimeUnit::NANO), "[1]")}) {
    write_with_arrow(table({{"t", times}}), folder / "a.parquet", 10, legacy);
    EXPECT_EQ(shown(loaded(folder / "a.parquet")), shown(table({{"t", times}})));
  }
}

}  // namespace
}  // namespace tenon::test
