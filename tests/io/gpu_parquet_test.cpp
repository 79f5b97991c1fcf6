// The GPU's reader against the host's, on sound files and on damaged ones; and plans over files.
#include <arrow/builder.h>
#include <arrow/io/file.h>
#include <parquet/arrow/writer.h>

#include <numeric>

#include "host/api/joins.hpp"
#include "host/io/files/write.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/tables.hpp"

namespace tenon::test {
namespace {

using testing::HasSubstr;
using WriterSettings = parquet::WriterProperties::Builder;

class GpuParquet : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }

  Context on(Device device) {
    return {.device = device, .threads = 2, .notice = [this](const std::string& note) {
              notes.push_back(note);
            }};
  }

  /// Most values come several times, so that a dictionary pays at first.
  Table mixed_rows(std::size_t count, bool nulls) {
    std::vector<std::int64_t> pool(count / 2 + 1);
    for (std::int64_t& value : pool)
      value = static_cast<std::int64_t>(random()) >> (33 + random() % 20);
    Keys keys = draw(random, count, pool, /*skewed=*/nulls);
    if (nulls) std::fill_n(keys.begin() + count / 2, count / 4, Key{});
    if (!nulls) std::ranges::replace(keys, Key{}, Key{pool.front()});
    const ArrayPtr numbers = array_of(keys);
    const ArrayPtr text = text_of(keys);
    for (Key& key : keys) key = key ? Key(*key % 100) : key;
    const auto as = [](const ArrayPtr& values, const TypePtr& type) {
      return detail::cast(values, type);
    };
    const ArrayPtr decimals = as(as(numbers, arrow::int32()), arrow::decimal128(12, 2));
    return table({{"i64", numbers},
                  {"i32", as(numbers, arrow::int32())},
                  {"i8", as(array_of(keys), arrow::int8())},
                  {"f64", as(numbers, arrow::float64())},
                  {"flag", as(array_of(keys), arrow::boolean())},
                  {"d12", decimals},
                  {"d30", as(decimals, arrow::decimal128(30, 9))},
                  {"text", text},
                  {"sorted", sorted_texts(count, nulls)},
                  {"large", as(text, arrow::large_binary())}});
  }

  /// Neighbours share prefixes of many lengths, and some are long.
  ArrayPtr sorted_texts(std::size_t count, bool nulls) {
    arrow::StringBuilder texts;
    for (std::string text; std::cmp_less(texts.length(), count);) {
      text.resize(text.size() - random() % (random() % 9 ? std::min<std::size_t>(text.size(), 4) + 1
                                                         : text.size() + 1));
      for (auto more = random() % (random() % 30 ? 5 : 200); more-- > 0;)
        text += static_cast<char>('a' + random() % 26);
      detail::check(nulls && random() % 7 == 0 ? texts.AppendNull() : texts.Append(text));
    }
    return unwrap(texts.Finish());
  }

  std::filesystem::path saved(const Table& rows, WriterSettings& settings, std::int64_t group_rows,
                              const std::string& name = "a.parquet") {
    detail::check(parquet::arrow::WriteTable(
        *rows, arrow::default_memory_pool(),
        unwrap(arrow::io::FileOutputStream::Open(folder / name)), group_rows, settings.build(),
        parquet::ArrowWriterProperties::Builder().store_schema()->build()));
    return folder / name;
  }

  /// Between them, every encoding that each type can have.
  static std::vector<WriterSettings> every_form() {
    using parquet::Encoding;
    std::vector<WriterSettings> forms(5);
    for (WriterSettings& form : forms)
      form.data_pagesize(700)->write_batch_size(150)->compression(arrow::Compression::SNAPPY);
    forms[0].dictionary_pagesize_limit(1000);
    forms[1]
        .data_page_version(parquet::ParquetDataPageVersion::V2)
        ->enable_store_decimal_as_integer();
    forms[2].disable_dictionary()->compression(arrow::Compression::ZSTD);
    forms[3]
        .disable_dictionary()
        ->data_page_version(parquet::ParquetDataPageVersion::V2)
        ->encoding(Encoding::DELTA_BYTE_ARRAY);
    for (const char* name : {"i64", "i32", "i8"})
      forms[3].encoding(name, Encoding::DELTA_BINARY_PACKED);
    forms[3].encoding("f64", Encoding::PLAIN)->encoding("flag", Encoding::RLE);
    forms[4]
        .disable_dictionary()
        ->compression(arrow::Compression::UNCOMPRESSED)
        ->encoding(Encoding::BYTE_STREAM_SPLIT);
    for (const char* name : {"text", "sorted", "large"})
      forms[4].encoding(name, Encoding::DELTA_LENGTH_BYTE_ARRAY);
    forms[4].encoding("flag", Encoding::PLAIN);
    return forms;
  }

  /// The rows, or the error.
  std::variant<Table, std::string> outcome(const std::filesystem::path& path, Device device) {
    try {
      return scan(open(path), on(device))->to_table();
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::mt19937_64 random{1};
  Folder folder;
  std::vector<std::string> notes;
};

TEST_F(GpuParquet, EveryEncodingIsDecoded) {
  for (WriterSettings& form : every_form()) {
    for (const auto& [count, nulls] : {std::pair(1, false), {700, false}, {1300, true}}) {
      const Table rows = mixed_rows(count, nulls);
      const auto result = scan(open(saved(rows, form, 601)), on(Device::gpu));
      EXPECT_THAT(result->explain(), HasSubstr("a.parquet on the GPU\n"));
      const Table read = result->to_table();
      for (int i = 0; i < rows->num_columns(); ++i)
        ASSERT_EQ(shown(*read->column(i)), shown(*rows->column(i))) << rows->field(i)->name();
    }
  }
  EXPECT_THAT(notes, testing::IsEmpty());
}

TEST_F(GpuParquet, EveryTypeIsReadAsOnTheHostAndThePlanSaysWhere) {
  NamedArrays columns = every_type();
  std::erase_if(columns, [](const auto& column) {
    const auto id = column.second->type_id();
    return arrow::is_union(id) || arrow::is_list_view(id) || id == arrow::Type::RUN_END_ENCODED ||
           id == arrow::Type::INTERVAL_MONTH_DAY_NANO;
  });
  columns.emplace_back("coded", dictionary(arrow::utf8(), "[1, null, 0]", R"(["u", "v"])"));
  columns.back().second =
      detail::cast(columns.back().second, arrow::dictionary(arrow::int32(), arrow::utf8()));
  WriterSettings usual;
  const auto path = saved(table(columns), usual, 2);
  const auto rows = scan(open(path), on(Device::gpu));
  const std::string plan = rows->explain();
  EXPECT_EQ(shown(rows->to_table()), shown(scan(open(path))->to_table()));
  EXPECT_THAT(plan, HasSubstr("list<item: int32> (it is nested)"));
  EXPECT_THAT(plan, HasSubstr("string_view (it is string_view, stored as BYTE_ARRAY)"));
  for (const char* name : {"bool (", "coded (", "halffloat (", "uint16 (", "decimal256(50, 2) (",
                           "decimal32(5, 2) (", "extension<arrow.uuid> ("})
    EXPECT_THAT(plan, testing::Not(HasSubstr(name)));
  EXPECT_THAT(notes, testing::IsEmpty());
}

TEST_F(GpuParquet, ColumnsWithNoLevelsGoInAndOut) {
  const Table some = mixed_rows(300, false);
  arrow::FieldVector fields;
  for (const auto& field : some->fields()) fields.push_back(field->WithNullable(false));
  const Table rows = arrow::Table::Make(arrow::schema(fields), some->columns());
  for (WriterSettings& form : every_form()) {
    write(*scan(open(saved(rows, form, 200)), on(Device::gpu)), folder / "out.parquet");
    EXPECT_TRUE(scan(open(folder / "out.parquet"))->to_table()->Equals(*rows));
  }
  EXPECT_THAT(notes, testing::IsEmpty());
}

TEST_F(GpuParquet, FlippedBytesGiveTheHostsRowsOrItsError) {
  const Table rows = mixed_rows(200, true);
  std::vector<std::string> files;
  for (WriterSettings& form : every_form()) {
    if (files.size() % 2 == 1) form.compression(arrow::Compression::UNCOMPRESSED);
    for (int i = 0; i < rows->num_columns(); ++i)
      files.push_back(folder.get(saved(unwrap(rows->SelectColumns({i})), form, 200).filename()));
    write(*scan(unwrap(rows->SelectColumns({static_cast<int>(files.size() % 11 % 2 * 7)}))),
          folder / "a.parquet");
    files.push_back(folder.get("a.parquet"));
  }
  const char* const more = std::getenv("TENON_FLIPS");
  const int flips = more ? std::stoi(more) : 1100;
  int errors = 0;
  for (int i = 0; i < flips; ++i) {
    std::string bytes = files[i % files.size()];
    std::uint32_t footer = 0;
    std::memcpy(&footer, &bytes[bytes.size() - 8], 4);
    const std::size_t pages = bytes.size() - 12 - footer;
    const std::size_t place =
        4 + random() % (random() % 3 ? pages : std::min<std::size_t>(pages, 80));
    bytes[place] = static_cast<char>(bytes[place] ^ (random() % 2 ? 1 << random() % 8 : random()));
    const auto path = folder.put("flipped.parquet", bytes);
    SCOPED_TRACE("flip " + std::to_string(i) + " of file " + std::to_string(i % files.size()) +
                 " at " + std::to_string(place));
    notes.clear();
    const auto expected = outcome(path, Device::cpu);
    const auto found = outcome(path, Device::gpu);
    if (const auto* const error = std::get_if<std::string>(&expected)) {
      ++errors;
      EXPECT_TRUE(found == expected && notes.empty()) << *error;
    } else {
      ASSERT_EQ(found.index(), 0) << std::get<1>(found);
      EXPECT_TRUE(std::get<0>(found)->Equals(*std::get<0>(expected),
                                             arrow::EqualOptions().nans_equal(true)));
    }
  }
  EXPECT_GT(errors, flips / 10);
  EXPECT_LT(errors, flips * 9 / 10);
}

TEST_F(GpuParquet, ChecksumsAreVerified) {
  WriterSettings checked;
  saved(table({{"k", array_of(Keys(100, 7))}}),
        *checked.enable_page_checksum()->disable_dictionary(), 100);
  std::string bytes = folder.get("a.parquet");
  bytes[400] ^= 1;
  EXPECT_THAT([&] { scan(open(folder.put("b.parquet", bytes)), on(Device::gpu))->to_table(); },
              fails(ErrorKind::bad_data, "b.parquet", "CRC"));
}

TEST_F(GpuParquet, JoinsOfFilesCrossEveryLimit) {
  const auto side = [&](const std::string& name, std::size_t count) {
    const Keys keys = draw(random, count, consecutive(0, 900));
    const ArrayPtr lists = unwrap(arrow::FixedSizeListArray::FromArrays(array_of(keys), 1));
    WriterSettings usual;
    return saved(
        numbered(name, {{"k", array_of(keys)}, {name + "t", text_of(keys)}, {name + "s", lists}}),
        usual, 97, name + ".parquet");
  };
  const auto left = side("l", 1500);
  const auto right = side("r", 500);
  detail::Limits limits = tiny_limits();
  limits.gpu_text_bytes = 30'000;
  const auto joined = [&](Device device, const std::vector<Selection>& select) {
    const JoinOptions options{.on = {"k"}, .how = How::full, .keep_order = true, .select = select};
    write(*detail::join_within(limits, open(left), open(right), options, on(device)),
          folder / "out.parquet");
    return shown(scan(open(folder / "out.parquet"))->to_table());
  };
  const std::vector<Selection> flat = {{"l"}, {"lt"}, {"r"}, {"rt"}};
  EXPECT_EQ(joined(Device::gpu, flat), joined(Device::cpu, flat));
  limits.gpu_probe_bytes = 500;  // so that the host's columns end a round early
  EXPECT_EQ(joined(Device::gpu, {}), joined(Device::cpu, {}));
  EXPECT_THAT(notes, testing::IsEmpty());

  limits.gpu_text_bytes = 300;
  EXPECT_EQ(joined(Device::gpu, flat), joined(Device::cpu, flat));
  EXPECT_THAT(notes,
              testing::Contains(HasSubstr("l.parquet: its row groups are too large for the GPU")));
}

TEST_F(GpuParquet, AReaderGetsBatchesOfTheUsualLength) {
  Keys keys(40'000);
  std::iota(keys.begin(), keys.end(), std::int64_t{0});
  const Table rows = table({{"k", array_of(keys)}});
  write(*scan(rows), folder / "a.parquet");
  const auto batches = unwrap(scan(open(folder / "a.parquet"), on(Device::gpu))->ToRecordBatches());
  for (const auto& batch : batches) EXPECT_LE(batch->num_rows(), 32'768);
  EXPECT_TRUE(unwrap(arrow::Table::FromRecordBatches(batches))->Equals(*rows));
}

TEST_F(GpuParquet, AFoldersFilesMayDiffer) {
  create_directories(folder / "all/day=1");
  create_directories(folder / "all/day=2");
  write(
      *scan(table({{"k", ints("[1, 2]")}, {"v", ints("[5, 6]")}, {"w", strings(R"(["a", "b"])")}})),
      folder / "all/day=1/a.parquet");
  write(*scan(table({{"k", ints("[3]")}, {"v", array(arrow::int8(), "[7]")}})),
        folder / "all/day=2/a.parquet");
  const auto rows = scan(open(folder / "all"), on(Device::gpu));
  EXPECT_THAT(rows->explain(),
              HasSubstr("on the GPU; on the host: v (its type differs between files), w (some "
                        "files lack it), day (folders' names give it)"));
  EXPECT_EQ(shown(rows->to_table()), shown(scan(open(folder / "all"))->to_table()));
}

TEST_F(GpuParquet, ThePlanNamesColumnsThatTheHostEncodes) {
  const auto rows = scan(on_gpu(
      table({{"k", ints("[1]")}, {"a.b", ints("[1]")}, {"f", array(arrow::boolean(), "[true]")}})));
  EXPECT_EQ(
      detail::explain_write(*rows, "out.parquet", {}),
      "  encode   Parquet on the GPU; on the host: a.b (its name has a dot), f (it is bool)\n");
  EXPECT_EQ(detail::explain_write(*rows, "out.csv", {}), "");
}

TEST_F(GpuParquet, AutoTakesFilesThatAreLargeAndFit) {
  const Table rows = numbered("n", {{"k", array_of(draw(random, 1000, consecutive(0, 5000)))}});
  write(*scan(rows), folder / "a.parquet");
  const auto decodes = [&](const Input& other, std::int64_t thread_rows,
                           std::int64_t device_bytes) {
    const detail::Limits limits{.gpu_worth_file_rows = thread_rows, .gpu_bytes = device_bytes};
    return detail::join_within(limits, open(folder / "a.parquet"), other, JoinOptions{.on = {"k"}},
                               {.threads = 1})
               ->explain()
               .find("decode") != std::string::npos;
  };
  const Input file = open(folder / "a.parquet");
  EXPECT_TRUE(decodes(file, 2000, 1 << 20));
  EXPECT_FALSE(decodes(file, 2001, 1 << 20));
  EXPECT_FALSE(decodes(file, 2000, 1 << 16));
  EXPECT_FALSE(decodes(rows, 1, 1 << 20));
}

}  // namespace
}  // namespace tenon::test
