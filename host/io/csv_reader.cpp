// Arrow splits the fields. The file is read twice: whole for its types, and then as it is joined.
#include <arrow/csv/reader.h>
#include <arrow/io/memory.h>

#include "host/engine/sizes.hpp"
#include "host/io/readers.hpp"
#include "host/io/text_types.hpp"

namespace tenon::detail {
namespace {

const arrow::StringArray& as_strings(const ArrayPtr& array) {
  return static_cast<const arrow::StringArray&>(*array);
}

/// Arrow cannot count the columns of a lone line that does not end.
FilePtr with_a_line_end(FilePtr file) {
  if (unwrap(file->GetSize()) >= arrow::csv::ReadOptions::Defaults().block_size) return file;
  const std::string text = unwrap(file->ReadAt(0, unwrap(file->GetSize())))->ToString();
  return arrow::io::BufferReader::FromString(text + '\n');
}

class CsvReader final : public FileReader {
 public:
  CsvReader(FilePtr file, char delimiter)
      : file_(with_a_line_end(std::move(file))), delimiter_(delimiter) {
    const NextBatch next = read_text({});
    BatchPtr batch = next();
    if (!batch || batch->num_rows() == 0) throw Error(ErrorKind::bad_data, "it has no header");
    const arrow::ArrayVector header = batch->columns();

    std::vector<TypeGuess> guesses(header.size());
    bytes_.resize(header.size());
    for (batch = batch->Slice(1); batch; batch = next()) {
      rows_ += batch->num_rows();
      for (int i = 0; i < batch->num_columns(); ++i) {
        guesses[i].observe(as_strings(batch->column(i)));
        bytes_[i] += byte_size(*batch->column_data(i), 0, batch->num_rows());
      }
    }
    arrow::FieldVector fields;
    for (std::size_t i = 0; i < header.size(); ++i) {
      fields.push_back(arrow::field(as_strings(header[i]).GetString(0), guesses[i].type()));
    }
    schema_ = arrow::schema(std::move(fields));
  }

  SchemaPtr schema() const override { return schema_; }
  std::int64_t rows() const override { return rows_; }
  std::int64_t bytes(int column) const override { return bytes_[column]; }

  std::vector<Split> splits(const ScanRequest& request) const override {
    return {lazily([this, columns = request.columns]() -> NextBatch {
      return [=, this, next = read_text(columns), header_rows = 1]() mutable {
        const BatchPtr text = next();
        return text ? typed(*text->Slice(std::exchange(header_rows, 0)), columns) : nullptr;
      };
    })};
  }

 private:
  /// Every field as text, the header's too: columns go by number, as names may repeat.
  NextBatch read_text(const ColumnList& columns) const {
    auto read = arrow::csv::ReadOptions::Defaults();
    read.use_threads = false;
    read.autogenerate_column_names = true;
    auto parse = arrow::csv::ParseOptions::Defaults();
    parse.delimiter = delimiter_;
    parse.newlines_in_values = true;
    auto convert = arrow::csv::ConvertOptions::Defaults();
    convert.default_column_type = arrow::utf8();
    convert.null_values = {""};
    convert.strings_can_be_null = true;
    convert.quoted_strings_can_be_null = false;
    for (const int column : columns)
      convert.include_columns.push_back(std::string("f").append(std::to_string(column)));
    const auto reader = unwrap(arrow::csv::StreamingReader::Make(
        arrow::io::default_io_context(), from_start(file_), read, parse, convert));
    return [reader] { return unwrap(reader->Next()); };
  }

  BatchPtr typed(const arrow::RecordBatch& text, const ColumnList& columns) const {
    arrow::FieldVector fields;
    arrow::ArrayVector arrays;
    for (int i = 0; i < text.num_columns(); ++i) {
      fields.push_back(schema_->field(columns[i]));
      arrays.push_back(parse_as(text.column(i), fields.back()->type()));
    }
    return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), text.num_rows(),
                                    std::move(arrays));
  }

  FilePtr file_;
  char delimiter_;
  SchemaPtr schema_;
  std::int64_t rows_ = 0;
  std::vector<std::int64_t> bytes_;
};

}  // namespace

std::unique_ptr<FileReader> csv_reader(FilePtr file, char delimiter) {
  return std::make_unique<CsvReader>(std::move(file), delimiter);
}

}  // namespace tenon::detail
