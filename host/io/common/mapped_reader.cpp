#include "host/io/common/mapped_reader.hpp"

#include <set>

#include "host/column/gather.hpp"
#include "host/column/residence.hpp"

namespace tenon::detail {
namespace {

class MappedReader final : public FileReader {
 public:
  MappedReader(ReaderPtr file, std::vector<MappedColumn> columns, std::vector<std::int64_t> deleted)
      : file_(std::move(file)),
        columns_(std::move(columns)),
        deleted_(std::make_shared<std::vector<std::int64_t>>(std::move(deleted))) {}

  SchemaPtr schema() const override {
    arrow::FieldVector fields;
    for (const MappedColumn& column : columns_) fields.push_back(column.field);
    return arrow::schema(std::move(fields));
  }
  std::int64_t rows() const override { return file_->rows() - std::ssize(*deleted_); }
  std::int64_t bytes(int column) const override {
    const int from = columns_[column].from;
    return from == MappedColumn::nowhere ? 8 * rows() : file_->bytes(from);
  }

  std::vector<Split> splits(const ScanRequest& request) const override {
    const ScanRequest own = in_files_terms(request);
    std::vector<Split> splits = file_->splits(own);
    const SchemaPtr kept = schema_of_columns(*schema(), request.columns);
    for (Split& split : splits) {
      split.next = [=, this, inner = std::move(split.next), row = split.first_row.value_or(0),
                    read = own.columns, wanted = request.columns]() mutable -> BatchPtr {
        const BatchPtr batch = inner();
        if (!batch) return nullptr;
        const std::int64_t first = std::exchange(row, row + batch->num_rows());
        arrow::ArrayVector arrays;
        for (const int column : wanted)
          arrays.push_back(values_of(columns_[column], *batch, read, first));
        return without_deleted(arrow::RecordBatch::Make(kept, batch->num_rows(), arrays), first);
      };
      if (split.first_row) *split.first_row -= deleted_before(*split.first_row);
    }
    return splits;
  }

  std::unique_ptr<FileReader> with_type(int column, const TypePtr& type) const override {
    return is_plain(column) ? reading(file_->with_type(columns_[column].from, type)) : nullptr;
  }
  std::unique_ptr<FileReader> with_indices(int column) const override {
    return is_plain(column) ? reading(file_->with_indices(columns_[column].from)) : nullptr;
  }
  std::unique_ptr<FileReader> in_microseconds(const Notice& notice) const override {
    return reading(file_->in_microseconds(notice));
  }
  Message ambiguity(int column) const override {
    return is_plain(column) ? file_->ambiguity(columns_[column].from) : Message();
  }
  bool applies_filters(int column) const override {
    return is_plain(column) && deleted_->empty() &&
           std::ranges::none_of(columns_, &MappedColumn::is_numbered) &&
           file_->applies_filters(columns_[column].from);
  }
  std::optional<ValueRange> bounds(int column) const override {
    return is_plain(column) ? file_->bounds(columns_[column].from) : std::nullopt;
  }
  bool suits_gpu() const override { return file_->suits_gpu(); }
  std::string why_on_host(int column) const override {
    if (!deleted_->empty()) return "a file has deleted rows";
    return is_plain(column) ? file_->why_on_host(columns_[column].from)
                            : "a file does not have it in that type";
  }

 private:
  bool is_plain(int column) const { return !columns_[column].make; }

  /// The same mapping, of the file with other types.
  std::unique_ptr<FileReader> reading(ReaderPtr changed) const {
    if (!changed) return nullptr;
    auto copy = std::make_unique<MappedReader>(*this);
    const SchemaPtr schema = changed->schema();
    for (MappedColumn& column : copy->columns_) {
      if (!column.make) column.field = schema->field(column.from)->WithName(column.field->name());
    }
    copy->file_ = std::move(changed);
    return copy;
  }

  ScanRequest in_files_terms(const ScanRequest& request) const {
    ScanRequest own = request;
    std::set<int> read;
    bool counts_rows = !deleted_->empty();
    for (const int column : request.columns) {
      read.insert(columns_[column].from);
      counts_rows |= columns_[column].is_numbered;
    }
    read.erase(MappedColumn::nowhere);
    if (read.empty()) read = {0};  // for the rows' number
    own.columns = {read.begin(), read.end()};
    own.wanted.clear();
    for (const ValueRange& range : request.wanted) {
      if (is_plain(range.column) && !counts_rows)
        own.wanted.push_back(range.for_column(columns_[range.column].from));
    }
    own.renumber_filters([&](int column) { return columns_[column].from; });
    if (!deleted_->empty()) own.gpu.reset();
    return own;
  }

  static ArrayPtr values_of(const MappedColumn& column, const arrow::RecordBatch& batch,
                            const ColumnList& read, std::int64_t first) {
    const auto place = std::ranges::find(read, column.from);
    ArrayPtr values =
        place == read.end() ? nullptr : batch.column(static_cast<int>(place - read.begin()));
    if (!column.make) return values;
    return with_error_context("column " + column_name(column.field->name()), [&] {
      return column.make(values ? to_host(values) : nullptr, first, batch.num_rows());
    });
  }

  std::int64_t deleted_before(std::int64_t row) const {
    return std::ranges::lower_bound(*deleted_, row) - deleted_->begin();
  }

  BatchPtr without_deleted(BatchPtr batch, std::int64_t first) const {
    std::int64_t next = deleted_before(first);
    const std::int64_t end = deleted_before(first + batch->num_rows());
    if (next == end) return batch;
    std::vector<Row> kept;
    for (Row row = 0; row < batch->num_rows(); ++row) {
      const bool is_deleted = next < end && (*deleted_)[next] == first + row;
      next += is_deleted;
      if (!is_deleted) kept.push_back(row);
    }
    return with_schema(*take_rows(*batch, kept), batch->schema());
  }

  ReaderPtr file_;
  std::vector<MappedColumn> columns_;
  std::shared_ptr<const std::vector<std::int64_t>> deleted_;
};

}  // namespace

std::vector<MappedColumn> MappedColumn::all_of(const arrow::Schema& file) {
  std::vector<MappedColumn> columns;
  for (const auto& field : file.fields())
    columns.push_back({field, static_cast<int>(columns.size())});
  return columns;
}

MappedColumn MappedColumn::constant(std::shared_ptr<arrow::Field> field, const ArrayPtr& value) {
  return {std::move(field), nowhere, [value](const ArrayPtr&, std::int64_t, std::int64_t rows) {
            return gather(value, {std::vector<Row>(rows)});
          }};
}

std::unique_ptr<FileReader> mapped_reader(ReaderPtr file, std::vector<MappedColumn> columns,
                                          std::vector<std::int64_t> deleted) {
  if (!deleted.empty() && (deleted.front() < 0 || deleted.back() >= file->rows()))
    throw Error(ErrorKind::bad_data, "a row that it does not have is marked as deleted");
  return std::make_unique<MappedReader>(std::move(file), std::move(columns), std::move(deleted));
}

void for_each_batch(const FileReader& reader, const ColumnList& columns,
                    const std::function<void(const arrow::RecordBatch&)>& visit) {
  const Limits limits;
  for (Split& split : reader.splits({columns, limits.batch_rows, limits.batch_bytes, 1})) {
    const NextBatch next = std::exchange(split.next, nullptr);
    while (const BatchPtr batch = next()) visit(*batch);
  }
}

}  // namespace tenon::detail
