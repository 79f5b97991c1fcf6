// Arrow parses blocks of whole lines. The file is read twice: whole for its types, since a field
// may first appear anywhere, and then block by block, side by side, as it is joined.
#include <arrow/io/memory.h>
#include <arrow/json/reader.h>
#include <arrow/table.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <unordered_set>

#include "host/io/readers.hpp"
#include "host/io/text_types.hpp"

namespace tenon::detail {
namespace {

constexpr std::int64_t block_bytes = 1 << 20;

struct Block {
  std::int64_t offset;
  std::int64_t size;
  std::int64_t first_line;
};

/// Fields outside `schema` are left out; with no schema, Arrow guesses it.
BatchPtr parse(const BufferPtr& lines, const SchemaPtr& schema) {
  auto read = arrow::json::ReadOptions::Defaults();
  read.use_threads = false;
  read.block_size = static_cast<std::int32_t>(lines->size() + 1);
  auto parse = arrow::json::ParseOptions::Defaults();
  parse.explicit_schema = schema;
  if (schema) parse.unexpected_field_behavior = arrow::json::UnexpectedFieldBehavior::Ignore;
  const auto reader = unwrap(arrow::json::TableReader::Make(
      arrow::default_memory_pool(), std::make_shared<arrow::io::BufferReader>(lines), read, parse));
  return unwrap(unwrap(reader->Read())->CombineChunksToBatch());
}

/// Arrow's guessed timestamps forget their zone, so those strings stay text for `TypeGuess`.
arrow::FieldVector times_as_text(arrow::FieldVector fields) {
  for (auto& field : fields) {
    const arrow::DataType& type = *field->type();
    if (type.id() == arrow::Type::TIMESTAMP) {
      field = field->WithType(arrow::utf8());
    } else if (type.id() == arrow::Type::LIST) {
      field = field->WithType(arrow::list(times_as_text(type.fields())[0]));
    } else if (type.id() == arrow::Type::STRUCT) {
      field = field->WithType(arrow::struct_(times_as_text(type.fields())));
    }
  }
  return fields;
}

void collect_large_doubles(const arrow::ArrayData& array, std::unordered_set<double>& large) {
  for (const auto& child : array.child_data) collect_large_doubles(*child, large);
  if (array.type->id() != arrow::Type::DOUBLE) return;
  for (const double value : std::span(array.GetValues<double>(1), array.length)) {
    if (std::abs(value) >= 0x1p53) large.insert(value);
  }
}

/// Arrow reads an integer as a double if it is past int64, or has a fraction for a neighbour.
void refuse_rounded_integers(const arrow::RecordBatch& batch, std::string_view json) {
  std::unordered_set<double> large;
  for (const auto& column : batch.column_data()) collect_large_doubles(*column, large);
  if (large.empty()) return;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') in_string = !in_string;
    if (json[at] == '\\') ++at;
    if (in_string) continue;
    const std::string_view number =
        json.substr(at, json.find_first_not_of("+-.0123456789eE", at) - at);
    if (number.empty()) continue;
    at += number.size() - 1;
    double value = 0;
    std::from_chars(number.begin(), number.end(), value);
    if (number.find_first_of(".eE") != std::string_view::npos || !large.contains(value)) continue;
    if (std::to_string(value).starts_with(std::string(number) + '.')) continue;
    throw Error(ErrorKind::bad_data, "the integer " + std::string(number) +
                                         " would lose digits as a double. Write it in quotes");
  }
}

class JsonlReader final : public FileReader {
 public:
  explicit JsonlReader(FilePtr file) : file_(std::move(file)), size_(unwrap(file_->GetSize())) {
    std::map<std::string, TypeGuess> guesses;
    for (Block block{0, 0, 1}; block.offset < size_; block.offset += block.size) {
      const BufferPtr lines = lines_from(block.offset);
      block.size = lines->size();
      if (std::string_view(*lines).find_first_not_of(" \t\r\n") != std::string_view::npos) {
        about(subject(block), [&] { observe(lines, guesses); });
        blocks_.push_back(block);
      }
      block.first_line += std::ranges::count(std::string_view(*lines), '\n');
    }
    if (blocks_.empty()) throw Error(ErrorKind::bad_data, "it is empty");

    arrow::FieldVector fields = stored_->fields();
    for (auto& field : fields) {
      const TypeGuess& guess = guesses[field->name()];
      if (arrow::is_temporal(guess.type()->id()) && !guess.saw_missing())
        field = field->WithType(guess.type());
    }
    schema_ = arrow::schema(std::move(fields));
  }

  SchemaPtr schema() const override { return schema_; }
  std::int64_t rows() const override { return rows_; }
  std::int64_t bytes(int /*column*/) const override { return size_ / schema_->num_fields(); }

  std::vector<Split> splits(const ScanRequest& request) const override {
    const auto per_split = static_cast<std::size_t>(
        request.split_rows * std::ssize(blocks_) / std::max<std::int64_t>(rows_, 1) + 1);
    std::vector<Split> splits;
    for (std::size_t first = 0; first < blocks_.size(); first += per_split) {
      const std::size_t end = std::min(first + per_split, blocks_.size());
      splits.push_back({[this, end, columns = request.columns, next = first]() mutable -> BatchPtr {
        if (next == end) return nullptr;
        const Block& block = blocks_[next++];
        return about(subject(block), [&] { return read(block, columns); });
      }});
    }
    return splits;
  }

  std::unique_ptr<FileReader> with_raw_text(int column) const override {
    auto copy = std::make_unique<JsonlReader>(*this);
    copy->schema_ = unwrap(schema_->SetField(column, stored_->field(column)));
    return copy;
  }

 private:
  static std::string subject(const Block& block) {
    return "at or after line " + std::to_string(block.first_line);
  }

  /// About a block of whole lines, and at least one.
  BufferPtr lines_from(std::int64_t offset) const {
    for (std::int64_t bytes = block_bytes; bytes < std::numeric_limits<std::int32_t>::max();
         bytes *= 2) {
      BufferPtr text = unwrap(file_->ReadAt(offset, std::min(bytes, size_ - offset)));
      if (offset + bytes >= size_) return text;
      const std::size_t end = std::string_view(*text).rfind('\n');
      if (end != std::string_view::npos) {
        return arrow::SliceBuffer(text, 0, static_cast<std::int64_t>(end + 1));
      }
    }
    throw Error(ErrorKind::limit, "it has a line longer than 1 GiB");
  }

  void observe(const BufferPtr& lines, std::map<std::string, TypeGuess>& guesses) {
    BatchPtr batch = parse(lines, nullptr);
    const SchemaPtr stored = arrow::schema(times_as_text(batch->schema()->fields()));
    if (!stored->Equals(batch->schema())) batch = parse(lines, stored);
    const auto both =
        arrow::UnifySchemas({stored_, stored}, arrow::Field::MergeOptions::Permissive());
    if (!both.ok()) throw Error(ErrorKind::bad_data, both.status().message());
    stored_ = *both;
    rows_ += batch->num_rows();
    for (int i = 0; i < batch->num_columns(); ++i) {
      if (batch->column(i)->type_id() != arrow::Type::STRING) continue;
      guesses[batch->column_name(i)].observe(
          static_cast<const arrow::StringArray&>(*batch->column(i)));
    }
  }

  BatchPtr read(const Block& block, const ColumnList& columns) const {
    const BufferPtr lines = unwrap(file_->ReadAt(block.offset, block.size));
    arrow::FieldVector stored;
    for (const int column : columns) stored.push_back(stored_->field(column));
    BatchPtr batch = parse(lines, arrow::schema(stored));
    refuse_rounded_integers(*batch, std::string_view(*lines));
    for (int i = 0; i < batch->num_columns(); ++i) {
      const auto& field = schema_->field(columns[i]);
      if (field->Equals(stored[i])) continue;
      batch = unwrap(batch->SetColumn(i, field, parse_as(batch->column(i), field->type())));
    }
    return batch;
  }

  FilePtr file_;
  std::int64_t size_;
  std::vector<Block> blocks_;
  SchemaPtr stored_ = arrow::schema(arrow::FieldVector{});  // as parsed: times are still text
  SchemaPtr schema_;
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> jsonl_reader(FilePtr file) {
  return std::make_unique<JsonlReader>(std::move(file));
}

}  // namespace tenon::detail
