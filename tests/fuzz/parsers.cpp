// Feeds bytes to the parsers that we wrote; the first byte picks one. Anything but a result or a
// clear error is a fault.
#include <arrow/filesystem/mockfs.h>
#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <parquet/encoding.h>
#include <parquet/exception.h>

#include <sstream>

#include "host/cli/arguments.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/common/readers.hpp"
#include "host/io/common/snappy.hpp"
#include "host/io/csv/edge_list.hpp"
#include "host/io/json/json.hpp"
#include "host/io/json/message_values.hpp"
#include "host/io/lake/deletion_vector.hpp"
#include "host/io/lake/lake.hpp"
#include "host/sql/parser/syntax.hpp"
#include "tenon/band.hpp"
#include "tenon/sql.hpp"
#include "tests/support/packed_numbers.hpp"

namespace tenon::detail {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

/// The rows must be valid, and as many as the reader promised. Parquet's text and decimals pass
/// through unchecked, as in Arrow's own reader.
void read_whole(const FileReader& reader, bool checks_values = true) {
  if (reader.schema()->num_fields() == 0) return;
  std::int64_t rows = 0;
  for (const Split& split : reader.splits({all_columns(*reader.schema()), 100, 1 << 20, 100})) {
    while (const BatchPtr batch = split.next()) {
      const arrow::Status status = batch->ValidateFull();
      const bool has_odd_value = status.message().find("UTF8") != std::string::npos ||
                                 status.message().find("precision") != std::string::npos;
      require((status.ok() || (has_odd_value && !checks_values)) &&
              batch->schema()->Equals(reader.schema()));
      rows += batch->num_rows();
    }
  }
  require(rows == reader.rows());
}

/// The kernels' readers, after a byte each for a count and a width. What they take, Arrow must too.
template <class Physical>
void read_packed_numbers(std::span<const std::uint8_t> bytes) {
  if (bytes.size() < 2) return;
  const Row count = bytes[0] * 3;
  const Row width = bytes[1] % 33;
  bytes = bytes.subspan(2);
  kernels::HybridReader indices({bytes.data(), static_cast<Row>(bytes.size())}, width, count);
  for (Row i = 0; i < count; ++i) require(indices[i] == 0 || !indices.damaged());

  const auto ours = test::read_deltas<typename Physical::c_type>(bytes, count);
  if (!ours) return;
  std::vector<typename Physical::c_type> theirs(count);
  try {
    const auto decoder =
        parquet::MakeTypedDecoder<Physical>(parquet::Encoding::DELTA_BINARY_PACKED);
    decoder->SetData(count, bytes.data(), static_cast<int>(bytes.size()));
    require(std::cmp_equal(decoder->Decode(theirs.data(), count), count) && theirs == ours);
  } catch (const parquet::ParquetException&) {
    require(false);
  }
}

/// A folder `t` in memory: each file is a mark, its name, a line break and its bytes.
void read_lake_table(LakeTable::Kind kind, std::string_view files) {
  constexpr std::string_view mark = "#file ";
  const auto disk = std::make_shared<arrow::fs::internal::MockFileSystem>(arrow::fs::TimePoint());
  for (std::size_t at = files.find(mark); at != std::string_view::npos;) {
    const std::size_t start = at + mark.size();
    at = files.find(mark, start);
    const std::string_view file = files.substr(start, at - start);
    const std::string_view name = file.substr(0, file.find('\n'));
    check(disk->CreateFile("t/" + std::string(name),
                           file.substr(std::min(name.size() + 1, file.size()))));
  }
  for (const Part& part : LakeTable{kind, "t"}.parts(FileSystem(disk), [](const std::string&) {}))
    read_whole(*part.reader, false);
}

/// The tables in it, or none if it names a file, a topic, a library or a range.
std::optional<int> tables_in(const sql::Syntax& syntax) {
  using sql::Tag;
  if (syntax.tag == Tag::insert || syntax.tag == Tag::create_function) return {};
  int tables = syntax.tag == Tag::table;
  if (tables && (syntax.parts[0].tag == Tag::string || syntax.parts[0].tag == Tag::call ||
                 syntax.parts[0].value.find_first_of("./") != std::string::npos))
    return {};
  for (const sql::Syntax& part : syntax.parts) {
    const std::optional<int> more = tables_in(part);
    if (!more) return {};
    tables += *more;
  }
  return tables;
}

/// A line with the reader's schema, one with the writer's, and then a value with its id.
void resolve_value(const std::string& text) {
  std::istringstream lines(text);
  std::array<std::string, 2> schemas;
  for (std::string& schema : schemas) std::getline(lines, schema);
  const std::string value(std::istreambuf_iterator<char>(lines), {});
  const ValueFormat format = avro_values(schemas[0], [&](std::uint32_t) { return schemas[1]; });
  require(format.decode(std::array<std::string_view, 1>{value})->ValidateFull().ok());
}

Input few_rows() {
  arrow::FieldVector fields = {
      arrow::field("k", arrow::int32()), arrow::field("x", arrow::float64()),
      arrow::field("m", arrow::decimal128(7, 2)), arrow::field("_key", arrow::utf8()),
      arrow::field("_time", arrow::timestamp(arrow::TimeUnit::MILLI))};
  const ArrayPtr rows = unwrap(arrow::json::ArrayFromJSONString(
      arrow::struct_(fields),
      R"([[1, 0.5, "1.25", "a", 1000], [null, NaN, null, null, 2500], [1, null, "-3.00", "b", 9000]])"));
  return Input(
      unwrap(arrow::Table::FromRecordBatches({unwrap(arrow::RecordBatch::FromStructArray(rows))})));
}

void run_band(const std::string& text, std::string BandOptions::* option) {
  BandOptions options{.time = "k", .before = 1, .after = 0};
  options.*option = text;
  require(band(few_rows(), few_rows(), options, {.threads = 1})->to_table()->ValidateFull().ok());
}

/// Whatever parses is planned, and run if it is small.
void run_sql(const std::string& script) {
  try {
    if (tables_in(sql::parse(script)).value_or(100) > 6) return;
  } catch (const sql::Refusal& refusal) {
    require(refusal.place.data() >= script.data() &&
            refusal.place.data() <= script.data() + script.size());
    return;
  }
  const Input table = few_rows();
  const auto result =
      tenon::sql(script, {.tables = {{"a", table}, {"b", table}}, .limit = 1000}, {.threads = 1});
  require(result->to_table()->ValidateFull().ok());
}

void parse(char parser, const std::string& text) {
  const auto file = [](BufferPtr bytes) {
    return std::make_shared<arrow::io::BufferReader>(std::move(bytes));
  };
  const BufferPtr bytes = arrow::Buffer::FromString(text);
  TextOptions options{{.notice = [](const std::string&) {}, .threads = 1}};
  switch (parser) {
    case 'a': return read_whole(*avro_reader(file(bytes)));
    case 'A': return resolve_value(text);
    case 'C':
      options.decimal_mark = ',';
      options.date_order = DateOrder::day_first;
      [[fallthrough]];
    case 'c': return read_whole(*csv_reader(file(bytes), ',', options));
    case 'E':
      options.escape = '\\';
      options.bad_rows = [](const BadRow&) {};
      return read_whole(*csv_reader(file(bytes), '\t', options));
    case 'B': return read_whole(*bed_reader(file(bytes), options));
    case 'e': return read_whole(*edge_list_reader(file(bytes), true, options));
    case 'J':
      return require(Json::parse(Json::parse(text).written()).kind == Json::parse(text).kind);
    case 'D': return read_lake_table(LakeTable::Kind::delta, text);
    case 'I': return read_lake_table(LakeTable::Kind::iceberg, text);
    case 'r': return require(std::ranges::is_sorted(deleted_rows(text, 1 << 20)));
    case 'z': return require(from_z85(text).size() == text.size() / 5 * 4);
    case 'j': return read_whole(*jsonl_reader(file(bytes), options));
    case 'K': return read_packed_numbers<parquet::Int32Type>(bytes->span_as<std::uint8_t>());
    case 'k': return read_packed_numbers<parquet::Int64Type>(bytes->span_as<std::uint8_t>());
    case 'p': return read_whole(*parquet_reader(file(bytes)), false);
    case 'q': return run_sql(text);
    case 'w': return run_band(text, &BandOptions::condition);
    case 'g': return run_band(text, &BandOptions::agg);
    case 's': from_snappy(bytes->span_as<std::uint8_t>()); break;
    case 'b': cli::parse_bytes("", text); break;
    case 'd': cli::parse_distance("", text); break;
    case 'n': cli::parse_names("", text); break;
    default: require(cli::display_width(cli::shortened(cli::printable(text), 10)) <= 10);
  }
}

}  // namespace
}  // namespace tenon::detail

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) try {
  if (size > 0) tenon::detail::parse(bytes[0], {bytes + 1, size - 1});
  return 0;
} catch (const tenon::Error&) {
  return 0;
} catch (const parquet::ParquetException&) {  // `open` makes it an error
  return 0;
}
