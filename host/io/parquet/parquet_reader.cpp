// Row groups are decoded side by side, a page at a time, and only the columns asked for.
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <set>

#include "host/column/flatten.hpp"
#include "host/column/merged_dictionary.hpp"
#include "host/column/type_family.hpp"
#include "host/io/common/mapped_reader.hpp"
#include "host/io/parquet/parquet_column.hpp"
#include "host/io/parquet/parquet_gpu_reader.hpp"
#include "host/io/parquet/parquet_metadata.hpp"
#include "host/io/parquet/parquet_rows.hpp"
#include "kernels/portable/device_full.hpp"

namespace tenon::detail {
namespace {

void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) add_leaves(child, leaves);
}

class ParquetReader final : public FileReader {
 public:
  ParquetReader(FilePtr file, const Notice& notice) : file_{std::move(file)} {
    file_.properties.enable_buffered_stream();
    file_.properties.set_page_checksum_verification(true);
    const auto footer = parquet::ParquetFileReader::Open(file_.bytes, file_.properties);
    file_.footer = footer->metadata();

    arrow_properties_.set_pre_buffer(false);
    arrow_properties_.set_arrow_extensions_enabled(true);
    int96_ = Int96Values::of(*footer);
    read_schema(int96_.has_far_years ? arrow::TimeUnit::MICRO : arrow::TimeUnit::NANO, notice);
    for (int group = 0; group < file_.footer->num_row_groups(); ++group) rows_ += rows_in(group);
  }

  SchemaPtr schema() const override { return schema_; }
  std::int64_t rows() const override { return rows_; }

  std::int64_t bytes(int column) const override {
    std::int64_t total = 0;
    for (int group = 0; group < file_.footer->num_row_groups(); ++group) {
      total += bytes_in(group, leaves_[column]);
    }
    return total;
  }

  std::vector<Split> splits(const ScanRequest& request) const override {
    ColumnList on_gpu;
    std::ranges::copy_if(request.columns, std::back_inserter(on_gpu),
                         [&](int column) { return request.gpu && why_on_host(column).empty(); });
    std::vector<Split> splits;
    std::int64_t rows = 0;
    for (int end = 0; end < file_.footer->num_row_groups();) {
      const int first = end;
      const std::int64_t first_row = rows;
      while (rows - first_row < request.split_rows && end < file_.footer->num_row_groups()) {
        rows += rows_in(end++);
      }
      const auto read = [=, this] {
        return on_gpu.empty() ? read_groups(first, end, request)
                              : read_on_gpu(first, end, request, on_gpu);
      };
      splits.push_back(lazily(read, first_row));
    }
    return splits;
  }

  bool applies_filters(int /*column*/) const override { return true; }

  std::optional<ValueRange> bounds(int column) const override {
    std::optional<ValueRange> all;
    for (int group = 0; group < file_.footer->num_row_groups(); ++group) {
      if (const auto own = bounds_in(group, column)) all = own->united(all);
    }
    return all;
  }

  std::unique_ptr<FileReader> with_type(int column, const TypePtr& type) const override {
    if (const TypePtr& own = schema_->field(column)->type();
        arrow::is_binary_view_like(own->id()) && type->Equals(large_form(*own)))
      return retyped(column, type);
    // An INT96 value is UTC, but nothing in the file says so.
    if (!is_int96(column) || family_of(type) != Family::zoned_timestamp) return nullptr;
    const auto copy = std::make_shared<ParquetReader>(*this);
    std::vector<MappedColumn> columns = MappedColumn::all_of(*schema_);
    const TypePtr zoned = arrow::timestamp(arrow_properties_.coerce_int96_timestamp_unit(), "UTC");
    columns[column].field = columns[column].field->WithType(zoned);
    columns[column].make = [zoned](const ArrayPtr& values, std::int64_t, std::int64_t) {
      return cast(values, zoned);
    };
    return mapped_reader(copy, std::move(columns));
  }

  std::unique_ptr<FileReader> in_microseconds(const Notice& notice) const override {
    if (!int96_.are_present || int96_.has_far_years) return nullptr;
    auto copy = std::make_unique<ParquetReader>(*this);
    copy->read_schema(arrow::TimeUnit::MICRO, notice);
    return copy;
  }

  bool suits_gpu() const override { return true; }
  std::string why_on_host(int column) const override {
    return leaves_[column].empty() ? "it is nested" : why_not_on_gpu(file_, leaf_column(column));
  }

  // Dictionaries are merged value by value, so they must be small beside the rows.
  std::unique_ptr<FileReader> with_indices(int column) const override {
    const auto& field = schema_->field(column);
    if (!arrow::is_base_binary_like(field->type()->id())) return nullptr;
    const int leaf = leaves_[column].at(0);
    if (!is_stored_as(*field->type(), file_.column(leaf))) return nullptr;
    std::int64_t room = rows_ / 4;
    for (int group = 0; group < file_.footer->num_row_groups(); ++group) {
      if (rows_in(group) == 0) continue;
      const auto metadata = file_.footer->RowGroup(group);
      const auto chunk = metadata->ColumnChunk(leaf);
      const std::int64_t start = chunk->dictionary_page_offset();
      const std::int64_t end = chunk->data_page_offset();
      if (!file_.is_flat(group, leaf) || !file_.has_only_indices(group, leaf) || start <= 0 ||
          end <= start || end - start > room)
        return nullptr;
      room -= end - start;
    }
    return retyped(column, arrow::dictionary(arrow::int32(), field->type()));
  }

 private:
  std::unique_ptr<FileReader> retyped(int column, const TypePtr& type) const {
    auto copy = std::make_unique<ParquetReader>(*this);
    copy->schema_ = unwrap(schema_->SetField(column, schema_->field(column)->WithType(type)));
    return copy;
  }

  bool is_int96(int column) const {
    return schema_->field(column)->type()->id() == arrow::Type::TIMESTAMP &&
           file_.column(leaves_[column].at(0)).physical_type() == parquet::Type::INT96;
  }

  void read_schema(arrow::TimeUnit::type int96_unit, const Notice& notice) {
    arrow_properties_.set_coerce_int96_timestamp_unit(int96_unit);
    const auto reader = open();
    check(reader->GetSchema(&schema_));
    leaves_.clear();
    for (const auto& field : reader->manifest().schema_fields)
      add_leaves(field, leaves_.emplace_back());
    schema_ = with_geometries_marked(schema_);
    for (int i = 0; i < schema_->num_fields() && !int96_.has_nanoseconds; ++i) {
      if (is_int96(i))
        schema_ = unwrap(schema_->SetField(i, in_whole_microseconds(schema_->field(i))));
    }
    if (int96_.has_nanoseconds && int96_unit == arrow::TimeUnit::MICRO && notice)
      notice("its INT96 timestamps are cut to microseconds, so that years outside 1677-2262 fit");
  }

  std::shared_ptr<parquet::arrow::FileReader> open() const {
    return unwrap(parquet::arrow::FileReader::Make(
        arrow::default_memory_pool(),
        parquet::ParquetFileReader::Open(file_.bytes, file_.properties, file_.footer),
        arrow_properties_));
  }

  std::int64_t rows_in(int group) const {
    const std::int64_t rows = file_.footer->RowGroup(group)->num_rows();
    if (rows < 0 || rows > std::int64_t{1} << 40)
      throw Error(ErrorKind::bad_data, "its footer is damaged");
    return rows;
  }

  /// The footer gives encoded sizes, so a value is counted as at least a word.
  std::int64_t bytes_in(int group, const std::vector<int>& leaves) const {
    const auto metadata = file_.footer->RowGroup(group);
    std::int64_t total = 0;
    for (const int leaf : leaves) {
      const auto chunk = metadata->ColumnChunk(leaf);
      total += std::max(chunk->total_uncompressed_size(), chunk->num_values() * 8);
    }
    return total;
  }

  /// The type in which a chunk costs least to filter and gather.
  TypePtr compact_type(int group, int column, bool is_filtered) const {
    const TypePtr& type = schema_->field(column)->type();
    const int leaf = leaves_[column][0];
    const auto stored = file_.column(leaf).physical_type();
    if (type->id() == arrow::Type::DECIMAL128 && stored != parquet::Type::FIXED_LEN_BYTE_ARRAY)
      return stored == parquet::Type::INT32 ? arrow::int32() : arrow::int64();
    const bool as_indices = is_filtered && arrow::is_base_binary_like(type->id()) &&
                            file_.has_only_indices(group, leaf);
    return as_indices ? arrow::dictionary(arrow::int32(), type) : type;
  }

  /// Flat columns have a feed each, and Arrow reads the others in one.
  std::vector<Feed> feeds_for(int group, const RowGroupReader::Job& job, const ColumnList& columns,
                              std::int64_t batch_rows,
                              std::shared_ptr<parquet::arrow::FileReader>& file) const {
    std::vector<Feed> feeds;
    Feed others;
    std::vector<int> leaves;
    for (const int column : columns) {
      const std::vector<int>& own = leaves_[column];
      if (NextValues flat =
              own.empty() ? nullptr
                          : read_flat_column(file_, group, own[0],
                                             compact_type(group, column, !job.filters.empty()))) {
        feeds.push_back({{column}, [flat](BlockSize most, const std::vector<Row>* needed) {
                           return arrow::ArrayVector{flat(most, needed)};
                         }});
      } else {
        others.columns.push_back(column);
        leaves.insert(leaves.end(), own.begin(), own.end());
      }
    }
    if (others.columns.empty()) return feeds;
    if (!file) file = open();
    file->set_batch_size(batch_rows);
    others.next = [batches = std::shared_ptr(unwrap(file->GetRecordBatchReader({group}, leaves))),
                   count = std::ssize(others.columns)](BlockSize, const std::vector<Row>*) {
      const BatchPtr batch = unwrap(batches->Next());
      if (!batch || batch->num_rows() == 0 || batch->num_columns() != count)
        throw wrong_row_count();
      for (const ArrayPtr& column : batch->columns()) {
        // The decoder does not check dictionary indices.
        check(holds_dictionary(*column->type()) ? column->ValidateFull() : column->Validate());
      }
      check(batch->Validate());
      return batch->columns();
    };
    feeds.push_back(std::move(others));
    return feeds;
  }

  /// Joins' keys come first, the sparsest at the head, as they are the cheapest to test.
  RowGroupReader::Job job_for(const ScanRequest& request) const {
    std::multimap<double, RowFilter> by_keys;
    for (const ValueRange& range : request.wanted) {
      if (!range.keys || !range.keys->pays() || request.gpu) continue;
      const auto passing = [keys = range.keys](const arrow::ArrayVector& values) {
        return keys->passing(*values[0]);
      };
      by_keys.emplace(range.keys->density(), RowFilter{{range.column}, passing});
    }
    RowGroupReader::Job job{schema_, request.columns, {}};
    for (const auto& [density, filter] : by_keys) job.filters.push_back(filter);
    std::ranges::copy(request.filters, std::back_inserter(job.filters));
    return job;
  }

  RowGroupReader reader_of(int group, const ScanRequest& request,
                           std::shared_ptr<parquet::arrow::FileReader>& file) const {
    RowGroupReader::Job job = job_for(request);
    std::set<int> read(job.columns.begin(), job.columns.end());
    for (const RowFilter& filter : job.filters)
      read.insert(filter.columns.begin(), filter.columns.end());
    std::int64_t bytes = 0;
    for (const int column : read) bytes += bytes_in(group, leaves_[column]);
    const std::int64_t batch_rows = std::clamp<std::int64_t>(
        request.batch_bytes / (bytes / rows_in(group) + 1), 1, request.batch_rows);
    std::vector<Feed> feeds = feeds_for(group, job, {read.begin(), read.end()}, batch_rows, file);
    return {std::move(job), std::move(feeds), rows_in(group), {batch_rows, request.batch_bytes}};
  }

  /// One row group at a time: a batch of nested dictionaries cannot span two.
  NextBatch read_groups(int first, int end, const ScanRequest& request) const {
    return [=, this, file = std::shared_ptr<parquet::arrow::FileReader>(), next = first,
            group = std::optional<RowGroupReader>()]() mutable -> BatchPtr {
      for (;; ++next) {
        if (BatchPtr batch = group ? group->next() : nullptr) return batch;
        group.reset();
        if (next == end) return nullptr;
        if (rows_in(next) > 0 && !is_ruled_out(next, request))
          group = reader_of(next, request, file);
      }
    };
  }

  LeafColumn leaf_column(int column) const {
    return {leaves_[column].at(0), schema_->field(column)->type()};
  }

  /// The GPU decodes the groups' columns `on_gpu` at once. The host reads the others in batches.
  NextBatch read_on_gpu(int first, int end, const ScanRequest& request,
                        const ColumnList& on_gpu) const {
    std::vector<int> groups;
    std::int64_t rows = 0;
    for (int group = first; group < end; ++group) {
      if (rows_in(group) == 0 || is_ruled_out(group, request)) continue;
      groups.push_back(group);
      rows += rows_in(group);
    }
    if (groups.empty()) return [] { return nullptr; };

    std::vector<LeafColumn> columns;
    for (const int column : on_gpu) columns.push_back(leaf_column(column));
    std::optional<arrow::ArrayVector> decoded;
    const char* why = "its row groups are too large for the GPU";
    if (rows >> 30 == 0) {
      try {
        decoded = decode_on_gpu(file_, groups, columns, *request.gpu->tables);
        why = "the GPU does not decode some of its pages";
      } catch (const kernels::DeviceFull&) {  // NOLINT(bugprone-empty-catch): noted below
      }
    }
    // Where pages are damaged, the host's reader says how, and there is nothing to note.
    if (!decoded) {
      return [next = read_groups(first, end, request), note = request.gpu->note, why] {
        BatchPtr batch = next();
        if (!batch) note(std::string(why) + ", so the host decoded them");
        return batch;
      };
    }

    ScanRequest rest = request;
    std::erase_if(rest.columns,
                  [&](int column) { return std::ranges::binary_search(on_gpu, column); });
    NextBatch others = [counted = counted_rows(rows)]() mutable {
      return std::exchange(counted, nullptr);
    };
    if (!rest.columns.empty()) others = read_groups(first, end, rest);
    return [=, schema = schema_of_columns(*schema_, request.columns),
            done = std::int64_t{0}]() mutable -> BatchPtr {
      const BatchPtr batch = others();
      if (!batch) return nullptr;
      arrow::ArrayVector arrays = batch->columns();
      for (std::size_t i = 0; i < on_gpu.size(); ++i) {
        arrays.insert(arrays.begin() +
                          (std::ranges::find(request.columns, on_gpu[i]) - request.columns.begin()),
                      (*decoded)[i]->Slice(done, batch->num_rows()));
      }
      done += batch->num_rows();
      return arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays));
    };
  }

  /// Only signed integers' statistics have been right in every writer.
  std::optional<ValueRange> bounds_in(int group, int column) const {
    const TypePtr& type = schema_->field(column)->type();
    if (!ValueRange::suits(*type)) return {};
    const int leaf = leaves_[column].at(0);
    const parquet::ColumnDescriptor& stored = file_.column(leaf);
    const auto chunk = file_.footer->RowGroup(group)->ColumnChunk(leaf);
    if (!is_stored_as(*type, stored) || stored.sort_order() != parquet::SortOrder::SIGNED ||
        !chunk->is_stats_set())
      return {};
    const auto statistics = chunk->statistics();
    const auto range_of = [&](const auto& typed) -> std::optional<ValueRange> {
      if (!typed.HasMinMax() || typed.min() > typed.max()) return {};
      return ValueRange{column, typed.min(), typed.max()};
    };
    return stored.physical_type() == parquet::Type::INT32
               ? range_of(static_cast<const parquet::Int32Statistics&>(*statistics))
               : range_of(static_cast<const parquet::Int64Statistics&>(*statistics));
  }

  bool is_ruled_out(int group, const ScanRequest& request) const {
    return std::ranges::any_of(request.wanted, [&](const ValueRange& wanted) {
      const std::optional<ValueRange> own = bounds_in(group, wanted.column);
      return own && (own->most < wanted.least || own->least > wanted.most);
    });
  }

  ParquetFile file_;
  parquet::ArrowReaderProperties arrow_properties_;
  Int96Values int96_;
  SchemaPtr schema_;
  std::vector<std::vector<int>> leaves_;  // of each column
  std::int64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<FileReader> parquet_reader(FilePtr file, const Notice& notice) {
  return with_range_index(std::make_unique<ParquetReader>(std::move(file), notice));
}

}  // namespace tenon::detail
