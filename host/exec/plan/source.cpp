#include "host/exec/plan/source.hpp"

#include <arrow/table.h>

#include <algorithm>
#include <set>

#include "host/column/sizes.hpp"

namespace tenon::detail {
namespace {

class TableSource final : public Source {
 public:
  explicit TableSource(std::shared_ptr<arrow::Table> table) : table_(std::move(table)) {}

  std::string name() const override { return "a table"; }
  SchemaPtr schema() const override { return table_->schema(); }

  Extent extent(const ColumnList& columns) const override {
    Extent extent{.rows = table_->num_rows()};
    for (const int column : columns) {
      for (const auto& chunk : table_->column(column)->chunks()) {
        extent.bytes += byte_size(*chunk->data(), 0, chunk->length());
      }
    }
    return extent;
  }

  std::vector<Split> splits(const ScanRequest& request) override {
    const auto table = unwrap(table_->SelectColumns(request.columns));
    const std::int64_t rows = std::max(request.split_rows, request.batch_rows);
    std::vector<Split> splits;
    for (std::int64_t first = 0; first < table->num_rows(); first += rows) {
      const auto part = table->Slice(first, std::min(rows, table->num_rows() - first));
      splits.push_back({[reader = std::make_shared<arrow::TableBatchReader>(part)] {
        return unwrap(reader->Next());
      }});
    }
    return splits;
  }

 private:
  std::shared_ptr<arrow::Table> table_;
};

class ColumnView final : public Source {
 public:
  ColumnView(SourcePtr source, std::vector<int> columns, SchemaPtr schema)
      : source_(std::move(source)), columns_(std::move(columns)), schema_(std::move(schema)) {}

  std::string name() const override { return source_->name(); }
  SchemaPtr schema() const override { return schema_; }
  Extent extent(const ColumnList& columns) const override {
    return source_->extent(source_columns(columns));
  }
  void read_ahead(std::int64_t enough, ExecutionContext& exec) override {
    source_->read_ahead(enough, exec);
  }
  const Source& origin() const override { return source_->origin(); }
  std::optional<int> gpu() const override { return source_->gpu(); }
  bool suits_gpu() const override { return source_->suits_gpu(); }
  std::string why_on_host(int column) const override {
    return source_->why_on_host(columns_[column]);
  }
  bool applies_filters(int column) const override {
    return source_->applies_filters(columns_[column]);
  }
  void skip_outside(const std::vector<ValueRange>& wanted) override {
    source_->skip_outside(source_request({.columns = {}, .wanted = wanted}).wanted);
  }
  Result* producer() const override { return source_->producer(); }
  bool ordered() const override { return source_->ordered(); }

  std::vector<Split> splits(const ScanRequest& request) override {
    std::vector<Split> splits = source_->splits(source_request(request));
    const auto rename = renaming(request.columns);
    for (Split& split : splits) {
      split.next = [rename, next = std::move(split.next)] {
        const BatchPtr batch = next();
        return batch ? (*rename)(batch).rows : nullptr;
      };
    }
    return splits;
  }

  Pipelines pipelines(ScanRequest request, ExecutionContext& exec) override {
    return through(source_->pipelines(source_request(request), exec), *renaming(request.columns));
  }

 private:
  ColumnList source_columns(const ColumnList& columns) const {
    std::set<int> read;
    for (const int column : columns) read.insert(columns_[column]);
    return {read.begin(), read.end()};
  }

  ScanRequest source_request(ScanRequest request) const {
    request.columns = source_columns(request.columns);
    for (ValueRange& range : request.wanted) range.column = columns_[range.column];
    request.renumber_filters([&](int column) { return columns_[column]; });
    return request;
  }

  std::shared_ptr<const Stage> renaming(const ColumnList& columns) const {
    const ColumnList read = source_columns(columns);
    std::vector<int> places;
    for (const int column : columns)
      places.push_back(static_cast<int>(std::ranges::find(read, columns_[column]) - read.begin()));
    return std::make_shared<Stage>(
        [places, schema = schema_of_columns(*schema_, columns)](const BatchPtr& batch) {
          return Step{with_schema(*unwrap(batch->SelectColumns(places)), schema)};
        });
  }

  SourcePtr source_;
  std::vector<int> columns_;
  SchemaPtr schema_;
};

}  // namespace

SourcePtr table_source(std::shared_ptr<arrow::Table> table) {
  if (!table) throw Error(ErrorKind::wrong_call, "an input table is null");
  return std::make_shared<TableSource>(std::move(table));
}

SourcePtr column_view(SourcePtr source, std::vector<int> columns, SchemaPtr schema) {
  return std::make_shared<ColumnView>(std::move(source), std::move(columns), std::move(schema));
}

}  // namespace tenon::detail

namespace tenon {

Input::Input(std::shared_ptr<arrow::Table> table)
    : source_(detail::table_source(std::move(table))) {}

Input::Input(std::shared_ptr<arrow::RecordBatchReader> reader)
    : source_(detail::stream_source(std::move(reader), "a reader")) {}

std::shared_ptr<arrow::Schema> Input::schema() const { return source_->schema(); }

}  // namespace tenon
