// Feeds bytes to the parsers that we wrote; the first byte picks one. Anything but a result or a
// clear error is a fault.
#include <arrow/io/memory.h>
#include <parquet/exception.h>

#include "host/cli/arguments.hpp"
#include "host/cli/terminal.hpp"
#include "host/io/edge_list.hpp"
#include "host/io/readers.hpp"
#include "host/io/snappy.hpp"

namespace tenon::detail {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

/// The rows must be valid, and as many as the reader promised.
void read_whole(const FileReader& reader) {
  if (reader.schema()->num_fields() == 0) return;
  std::int64_t rows = 0;
  for (const Split& split : reader.splits({all_columns(*reader.schema()), 100, 1 << 20, 100})) {
    while (const BatchPtr batch = split.next()) {
      require(batch->ValidateFull().ok() && batch->schema()->Equals(reader.schema()));
      rows += batch->num_rows();
    }
  }
  require(rows == reader.rows());
}

void parse(char parser, const std::string& text) {
  const auto file = [](BufferPtr bytes) {
    return std::make_shared<arrow::io::BufferReader>(std::move(bytes));
  };
  const BufferPtr bytes = arrow::Buffer::FromString(text);
  ReadOptions options{.notice = [](const std::string&) {}};
  switch (parser) {
    case 'a': return read_whole(*avro_reader(file(bytes)));
    case 'C':
      options.decimal_mark = ',';
      options.date_order = DateOrder::day_first;
      [[fallthrough]];
    case 'c': return read_whole(*csv_reader(file(bytes), ',', options));
    case 'e':
      options.delimiter = ',';
      return read_whole(*csv_reader(file(edge_list_as_csv(text)), ',', options));
    case 'j': return read_whole(*jsonl_reader(file(bytes), options));
    case 'p': return read_whole(*parquet_reader(file(bytes)));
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
