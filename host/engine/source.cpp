#include "host/engine/source.hpp"

#include <arrow/table.h>

#include <algorithm>
#include <numeric>

#include "host/engine/sizes.hpp"
#include "host/engine/store.hpp"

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

class StreamSource final : public Source, public std::enable_shared_from_this<StreamSource> {
 public:
  StreamSource(std::shared_ptr<arrow::RecordBatchReader> reader, std::string name)
      : reader_(std::move(reader)),
        name_(std::move(name)),
        schema_(reader_->schema()),
        held_bytes_(schema_->num_fields()) {}

  std::string name() const override { return name_; }
  SchemaPtr schema() const override { return schema_; }

  Extent extent(const ColumnList& columns) const override {
    Extent extent{.rows = held_ ? held_->rows() : 0, .whole = held_whole_};
    for (const int column : columns) extent.bytes += held_bytes_[column];
    return extent;
  }

  void look_ahead(const std::shared_ptr<SpillArea>& area) override {
    require_unread();
    if (held_whole_) return;
    if (!held_) held_ = std::make_shared<Store>(name_, schema_, all_columns(*schema_), area);
    const BatchPtr batch = read();
    held_whole_ = !batch;
    if (!batch) return;
    held_->append(held_->stow(batch));
    for (int column = 0; column < batch->num_columns(); ++column) {
      held_bytes_[column] += byte_size(*batch->column_data(column), 0, batch->num_rows());
    }
  }

  std::vector<Split> splits(const ScanRequest& request) override {
    std::vector<Split> splits = held_ ? held_->splits(request) : std::vector<Split>{};
    if (held_whole_) return splits;
    require_unread();
    consumed_ = true;
    held_.reset();
    for (Split& split : splits) split.first_row.reset();
    splits.push_back({[self = shared_from_this(), columns = request.columns]() -> BatchPtr {
      const BatchPtr batch = self->read();
      return batch ? unwrap(batch->SelectColumns(columns)) : nullptr;
    }});
    return splits;
  }

 private:
  void require_unread() const {
    if (consumed_) {
      throw Error(ErrorKind::wrong_call, name_ + " has been read, and cannot be read again");
    }
  }

  BatchPtr read() {
    return about(name_, [&] {
      BatchPtr batch = unwrap(reader_->Next());
      if (batch && !batch->schema()->Equals(*schema_)) {
        throw Error(ErrorKind::bad_data, "a batch does not have the stream's schema");
      }
      return batch;
    });
  }

  std::shared_ptr<arrow::RecordBatchReader> reader_;
  std::string name_;
  SchemaPtr schema_;
  StorePtr held_;
  std::vector<std::int64_t> held_bytes_;
  bool held_whole_ = false;
  bool consumed_ = false;
};

/// Edits to get from one name to the other, where case is free.
std::size_t name_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    for (std::size_t j = 1, diagonal = row[0]++; j < row.size(); ++j)
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + !same(c, b[j - 1])}));
  }
  return row.back();
}

}  // namespace

std::string suggestion(const std::vector<std::string>& names, std::string_view wrong) {
  constexpr std::size_t longest = 200;
  const std::string* nearest = nullptr;
  std::size_t least = std::min(wrong.size(), 2 + (wrong.size() + 1) / 4);
  for (const std::string& name : names) {
    if (std::max(name.size(), wrong.size()) > longest) continue;
    if (const std::size_t edits = name_distance(wrong, name); edits < least) {
      least = edits;
      nearest = &name;
    }
  }
  return nearest ? " Did you mean " + quote(*nearest) + "?" : "";
}

ColumnList all_columns(const arrow::Schema& schema) {
  ColumnList columns(schema.num_fields());
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

SourcePtr table_source(std::shared_ptr<arrow::Table> table) {
  if (!table) throw Error(ErrorKind::wrong_call, "an input table is null");
  return std::make_shared<TableSource>(std::move(table));
}

SourcePtr stream_source(std::shared_ptr<arrow::RecordBatchReader> reader, std::string name) {
  if (!reader) throw Error(ErrorKind::wrong_call, "an input reader is null");
  return std::make_shared<StreamSource>(std::move(reader), std::move(name));
}

int find_column(const std::vector<std::string>& names, const std::string& name,
                const std::string& owner) {
  const auto count = std::ranges::count(names, name);
  if (count == 1) return static_cast<int>(std::ranges::find(names, name) - names.begin());
  if (count > 1) {
    throw Error(ErrorKind::wrong_call,
                owner + " has more than one column " + quote(name) + ". Rename one of them");
  }
  throw no_such_column(names, name, owner);
}

Error no_such_column(const std::vector<std::string>& names, std::string_view name,
                     const std::string& owner) {
  constexpr std::size_t most_listed = 30;
  std::string listed;
  for (std::size_t i = 0; i < std::min(names.size(), most_listed); ++i) {
    listed.append(i ? ", " : "").append(names[i]);
  }
  return {ErrorKind::wrong_call, owner + " has no column " + quote(name) + "." +
                                     suggestion(names, name) + (names.empty() ? "" : " It has: ") +
                                     listed + (names.size() > most_listed ? ", ..." : "")};
}

}  // namespace tenon::detail

namespace tenon {

Input::Input(std::shared_ptr<arrow::Table> table)
    : source_(detail::table_source(std::move(table))) {}

Input::Input(std::shared_ptr<arrow::RecordBatchReader> reader)
    : source_(detail::stream_source(std::move(reader), "a reader")) {}

std::shared_ptr<arrow::Schema> Input::schema() const { return source_->schema(); }

}  // namespace tenon
