#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "host/backend/common/tables.hpp"
#include "host/base/common.hpp"
#include "host/base/names.hpp"
#include "host/column/batch.hpp"
#include "host/exec/runtime/context.hpp"
#include "host/exec/runtime/pipelines.hpp"
#include "tenon/input.hpp"

namespace tenon::detail {

/// How large an input is. Bytes are an estimate of the decoded size.
struct Extent {
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  /// False for a stream, whose end has not been seen. The sizes are then a guess, and no less than
  /// what it holds.
  bool whole = true;
};

/// The memory that rows take at their peak: they may stand twice while they are flattened, and
/// later have their codes and an index beside them.
inline std::int64_t peak_bytes(Extent extent) {
  constexpr std::int64_t index_bytes_per_row = 48;
  return extent.bytes + std::max(extent.bytes, extent.rows * index_bytes_per_row);
}

struct ScanRequest {
  ColumnList columns;
  std::int64_t batch_rows = 0;   ///< a hint: a source may give batches of any size
  std::int64_t batch_bytes = 0;  ///< likewise
  std::int64_t split_rows = 0;   ///< neighbouring parts form one split until it is this long
  /// A source may leave out rows with a value outside one of these.
  std::vector<ValueRange> wanted = {};
  /// If it is paged, a store maps its file instead of reading it.
  Allocator allocator = {};
  /// Batches on a GPU stay there, and whole. Otherwise all come to the host.
  bool in_place = false;
  /// Where a source that `suits_gpu` decodes the columns that it can. Their batches are then long.
  std::optional<FileGpu> gpu = {};
  /// Only for a source that `applies_filters` to their columns, which need not be among `columns`.
  /// It gives just the rows that pass them all.
  std::vector<RowFilter> filters = {};

  /// For a source that hands the request on to one with other column numbers.
  template <class Number>
  void renumber_filters(Number number) {
    for (RowFilter& filter : filters) {
      for (int& column : filter.columns) column = number(column);
    }
  }
};

/// Each call gives the next batch, and null at the end.
using NextBatch = std::function<BatchPtr()>;

/// Consecutive rows of an input.
struct Split {
  NextBatch next;
  /// Set, on all its splits, by a source that decodes into fresh memory and knows where each
  /// starts.
  std::optional<std::int64_t> first_row = {};
};

/// Where rows come from. Splits may be read side by side, and keep alive what they need.
class Source {
 public:
  virtual ~Source() = default;

  static std::shared_ptr<Source> of(const Input& input) { return input.source_; }
  static Input as_input(std::shared_ptr<Source> source) { return Input(std::move(source)); }

  /// For plans and messages.
  virtual std::string name() const = 0;
  virtual SchemaPtr schema() const = 0;
  virtual Extent extent(const ColumnList& columns) const = 0;
  /// In row order.
  virtual std::vector<Split> splits(const ScanRequest& request) = 0;

  /// The same rows, with a column whose type was guessed from text read as `type`, if every value
  /// fits that exactly; else null. A Parquet file also gives views as their `large_form`.
  virtual std::shared_ptr<Source> with_type(int /*column*/, const TypePtr& /*type*/) const {
    return nullptr;
  }
  /// The same rows, with a column of text as indices, if the file has it in small dictionaries;
  /// else null.
  virtual std::shared_ptr<Source> with_indices(int /*column*/) const { return nullptr; }
  /// Why a column that looks like dates was left as text, if it was.
  virtual Message ambiguity(int /*column*/) const { return {}; }

  /// Whether a request may have filters on that column.
  virtual bool applies_filters(int /*column*/) const { return false; }
  /// The least and the greatest value, where a file's statistics give them.
  virtual std::optional<ValueRange> bounds(int /*column*/) const { return {}; }
  /// Where there is a producer that has not started: see `Operator`.
  virtual void skip_outside(const std::vector<ValueRange>& /*wanted*/) {}

  /// Makes a stream hold more rows: at least a batch, and at most about enough to reach a
  /// `peak_bytes` of `enough`. A stream that is held whole can be scanned again.
  virtual void read_ahead(std::int64_t /*enough*/, ExecutionContext& /*exec*/) {}
  /// The source that this is a view of.
  virtual const Source& origin() const { return *this; }

  /// The GPU that its rows are on, or that may be where they are made.
  virtual std::optional<int> gpu() const { return {}; }
  /// Whether it is in files that a GPU can decode.
  virtual bool suits_gpu() const { return false; }
  /// Why the host decodes a column of those files all the same. Empty if it does not.
  virtual std::string why_on_host(int /*column*/) const { return ""; }
  bool gives_device_rows() const { return gpu() || suits_gpu(); }

  /// The operator that has yet to make these rows, if there is one.
  virtual Result* producer() const { return nullptr; }
  /// In place of `splits`, where there is a producer: its pipelines.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine must own its request
  virtual Pipelines pipelines(ScanRequest /*request*/, ExecutionContext& /*exec*/) { return {}; }
  /// Whether the order of the rows means anything.
  virtual bool ordered() const { return true; }
};

using SourcePtr = std::shared_ptr<Source>;

SourcePtr table_source(std::shared_ptr<arrow::Table> table);
SourcePtr stream_source(std::shared_ptr<arrow::RecordBatchReader> reader, std::string name);
/// `estimated_rows` replaces the operator's own estimate.
SourcePtr result_source(const std::shared_ptr<Rows>& rows, std::string name,
                        std::optional<std::int64_t> estimated_rows = {});
/// The `columns` of a source, in any order, under the names of `schema`. Nothing is copied.
SourcePtr column_view(SourcePtr source, std::vector<int> columns, SchemaPtr schema);

}  // namespace tenon::detail
