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
    constexpr std::int32_t longest_line = 1 << 29;
    while (true) {
      try {
        find_columns();
        return;
      } catch (const Error& error) {
        // Arrow's word for a line that is longer than a block.
        if (std::string_view(error.what()).find("straddl") == std::string_view::npos) throw;
        if (block_bytes_ == longest_line)
          throw Error(ErrorKind::limit,
                      "a line is longer than 512 MiB, or a quote is never closed");
        block_bytes_ *= 8;
      }
    }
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

  std::unique_ptr<FileReader> with_raw_text(int column) const override {
    auto copy = std::make_unique<CsvReader>(*this);
    copy->schema_ =
        unwrap(schema_->SetField(column, schema_->field(column)->WithType(arrow::utf8())));
    return copy;
  }

 private:
  void find_columns() {
    const NextBatch next = read_text({});
    BatchPtr last = next();
    if (!last || last->num_rows() == 0) throw Error(ErrorKind::bad_data, "it has no header");
    const arrow::ArrayVector header = last->columns();

    std::vector<TypeGuess> guesses(header.size());
    rows_ = 0;
    bytes_.assign(header.size(), 0);
    for (BatchPtr batch = last->Slice(1); batch; batch = next()) {
      if (batch->num_rows() > 0) last = batch;
      rows_ += batch->num_rows();
      for (int i = 0; i < batch->num_columns(); ++i) {
        guesses[i].observe(as_strings(batch->column(i)));
        bytes_[i] += byte_size(*batch->column_data(i), 0, batch->num_rows());
      }
    }
    require_closed_quote(as_strings(last->columns().back()).GetView(last->num_rows() - 1));
    arrow::FieldVector fields;
    for (std::size_t i = 0; i < header.size(); ++i) {
      fields.push_back(arrow::field(as_strings(header[i]).GetString(0), guesses[i].type()));
    }
    schema_ = arrow::schema(std::move(fields));
  }

  /// Arrow lets an open quote take the rest of the file as its field.
  void require_closed_quote(std::string_view last_field) const {
    if (last_field.find_first_of("\r\n") == std::string_view::npos) return;
    const std::int64_t size = unwrap(file_->GetSize());
    const std::int64_t length = std::min<std::int64_t>(size, 4096);
    const std::string tail = unwrap(file_->ReadAt(size - length, length))->ToString();
    const std::size_t end = tail.find_last_not_of("\r\n");
    if (end != std::string::npos && tail[end] == '"') return;
    throw Error(ErrorKind::bad_data,
                "a quote in row " + std::to_string(rows_ + 1) + " is never closed");
  }

  /// Every field as text, the header's too: columns go by number, as names may repeat.
  NextBatch read_text(const ColumnList& columns) const {
    auto read = arrow::csv::ReadOptions::Defaults();
    read.use_threads = false;
    read.block_size = block_bytes_;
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
  std::int32_t block_bytes_ = 1 << 20;
  SchemaPtr schema_;
  std::int64_t rows_ = 0;
  std::vector<std::int64_t> bytes_;
};

}  // namespace

std::unique_ptr<FileReader> csv_reader(FilePtr file, char delimiter) {
  return std::make_unique<CsvReader>(std::move(file), delimiter);
}

}  // namespace tenon::detail
