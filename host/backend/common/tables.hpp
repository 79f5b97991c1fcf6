// The seam for tables on a GPU: columns go in, and columns come out, without leaving it.
//
// Every call has waited for its own work when it returns, so any thread or stream may use what it
// gives. Arrays outlive the backend; indexes and ranges do not.
#pragma once

#include "host/backend/common/backend.hpp"
#include "host/backend/common/device_graph.hpp"
#include "host/backend/common/numbers.hpp"
#include "host/backend/common/pages.hpp"
#include "host/column/residence.hpp"

namespace tenon::detail {

/// Row numbers to copy out. `no_row` gives a null.
struct RowMap {
  ArrayPtr rows = nullptr;  ///< of `uint32`, on the device
  bool has_padding = false;
  /// Set where the rows are consecutive, so that their columns need no copy.
  std::optional<Row> first = {};

  std::int64_t size() const { return rows->length(); }
  /// A map with no rows is its own slice.
  RowMap slice(std::int64_t from, std::int64_t count) const;
};

/// A copy of a device's `uint32` array.
Vector<Row> rows_on_host(const ArrayPtr& rows);

/// As `Pairs`. In the last pass, every probe row is padding.
struct PairMaps {
  RowMap probe;
  RowMap build;
  RowMap ranks = {};
};

class DeviceRanges {
 public:
  virtual ~DeviceRanges() = default;
  virtual std::uint64_t pairs() const = 0;
  /// Pairs `first .. first + count`. Thread-safe.
  virtual PairMaps expand(std::uint64_t first, std::size_t count) const = 0;

  Row unmatched = 0;  ///< probe rows
  Row reversed = 0;   ///< probe spans that end before they start
};

using DeviceRangesPtr = std::shared_ptr<const DeviceRanges>;

/// Pairs that are written already.
class ListedPairs final : public DeviceRanges {
 public:
  explicit ListedPairs(PairMaps maps) : maps_(std::move(maps)) {}

  std::uint64_t pairs() const override { return maps_.probe.size(); }
  PairMaps expand(std::uint64_t first, std::size_t count) const override {
    return {maps_.probe.slice(first, count), maps_.build.slice(first, count)};
  }

 private:
  PairMaps maps_;
};

/// What rows are matched on. The arrays are on the device.
struct MatchColumns {
  arrow::ArrayVector keys;
  arrow::ArrayVector times = {};  ///< as for `join_points` and `join_spans`
};

class TableIndex {
 public:
  virtual ~TableIndex() = default;
  /// Thread-safe.
  virtual DeviceRangesPtr probe(const MatchColumns& rows) const = 0;
  /// As for `Index`.
  virtual RowMap last_pass() const = 0;
  virtual std::int64_t swept_rows() const = 0;

  Row reversed = 0;  ///< build spans that end before they start
};

/// A build side, sorted by key and time, with a summary for each of some measures.
class TableSummaries {
 public:
  virtual ~TableSummaries() = default;

  struct Measured {
    arrow::ArrayVector columns;  ///< on the device
    Row unmatched = 0;
    Row reversed = 0;
  };
  /// The measures of each row's partners. Thread-safe.
  virtual Measured over(const MatchColumns& rows) const = 0;

  Row reversed = 0;
};

/// Two sides, each in the order of its groups.
struct SortedSides {
  std::array<RowMap, 2> orders;
  /// Of `uint32`: the group of each row, in that order. `domain` is that of the null keys.
  std::array<ArrayPtr, 2> groups;
  std::uint64_t domain = 0;
};

/// Gives a column that `sort_by` takes, and that has the order of the given one.
using SortKeyOf = std::function<ArrayPtr(const ArrayPtr&)>;

/// Thread-safe. Its calls throw `DeviceFull` where the device has no room.
class TableBackend {
 public:
  virtual ~TableBackend() = default;

  /// The bytes that were free when it was made.
  virtual std::int64_t memory() const = 0;
  virtual const Transfer& upload() const = 0;
  /// A column's chunks, wherever each is, as one array. It is on the device if its type fits, and
  /// has the type that the host's `flatten` would give.
  virtual ArrayPtr flatten(arrow::ArrayVector chunks, const TypePtr& type) const = 0;
  /// The picked rows of each column, in its own type or, for text, with other offsets. None if
  /// several rows have more text than those offsets reach.
  virtual std::optional<arrow::ArrayVector> gather(const arrow::ArrayVector& columns,
                                                   const arrow::DataTypeVector& types,
                                                   const RowMap& map) const = 0;
  /// Likewise, with 64-bit offsets for all text.
  arrow::ArrayVector gather_whole(const arrow::ArrayVector& columns, const RowMap& map) const;
  virtual RowMap padding(std::int64_t rows) const = 0;

  /// The rows for which the condition is true, ascending.
  virtual RowMap passing(const Condition& condition, const arrow::ArrayVector& columns,
                         std::int64_t rows) const = 0;
  /// Null if an operand does not fit 64 bits, or a result its type.
  virtual ArrayPtr calculate(const Formula& formula, const arrow::ArrayVector& columns,
                             std::int64_t rows) const = 0;
  /// The distinct keys of at least one row, and then their measures, on the host. Text has 64-bit
  /// offsets. None if a value does not fit 64 bits.
  virtual std::optional<arrow::ArrayVector> aggregate(const arrow::ArrayVector& keys,
                                                      const std::vector<DeviceMeasure>& measures,
                                                      std::int64_t rows) const = 0;
  /// A mark for each row, which `mark` sets in place.
  virtual ArrayPtr no_marks(std::int64_t rows) const = 0;
  virtual void mark(const ArrayPtr& marks, const RowMap& rows) const = 0;
  /// The rows whose mark is set, or is not, ascending.
  virtual RowMap marked(const ArrayPtr& marks, bool is_set) const = 0;

  virtual std::unique_ptr<TableIndex> index(const MatchColumns& build, bool nulls_equal,
                                            const std::optional<TimeCondition>& time,
                                            Matching matching) const = 0;
  /// For a band, with no times for equal keys, or to count rows in an overlap. Null if a value does
  /// not fit 64 bits.
  virtual std::unique_ptr<TableSummaries> summarise(
      const MatchColumns& build, bool nulls_equal, const TimeCondition& band,
      const std::vector<DeviceMeasure>& measures) const = 0;
  /// See `kernels::padded_side`.
  virtual RowMap padded_sides(const PairMaps& pairs) const = 0;
  /// The pairs within groups of equal keys. `sort_by` has times, numbers or booleans.
  virtual DeviceRangesPtr cross(const arrow::ArrayVector& keys, bool nulls_equal,
                                const arrow::ArrayVector& sort_by, Pairing pairing,
                                Hint hint) const = 0;
  /// `keys` has the first side's `first_rows`, and then the second's rows.
  virtual SortedSides sort_sides(const arrow::ArrayVector& keys, std::int64_t first_rows,
                                 bool nulls_equal,
                                 const std::array<arrow::ArrayVector, 2>& sort_by) const = 0;
  /// `ends` has the ids of the edges' sources, and then of their targets. None is null.
  virtual std::unique_ptr<DeviceGraph> graph(const ArrayPtr& ends,
                                             const SortKeyOf& sort_key) const = 0;
  /// The first row whose keys, none of them null, an earlier row has.
  virtual std::optional<Row> first_repeat(const arrow::ArrayVector& keys) const = 0;
  /// The least and greatest of a column of signed integers or times. None if all are null.
  virtual std::optional<std::pair<std::int64_t, std::int64_t>> bounds(
      const ArrayPtr& column) const = 0;

  /// For about so many bytes of pages.
  virtual std::unique_ptr<PageDecoder> page_decoder(std::int64_t bytes) const = 0;
  /// For 1 to 2^30 rows of numbers of 4 or 8 bytes, of text, or of text as indices.
  virtual std::unique_ptr<PageEncoder> page_encoder(const ArrayPtr& column) const = 0;
};

std::unique_ptr<TableBackend> table_backend(const Limits& limits, int gpu);

/// The GPU that decodes or encodes a file's pages.
struct FileGpu {
  const TableBackend* tables;
  /// Told why the host did some of that work.
  Notice note;

  /// Only the first note is passed on.
  static FileGpu noting_once(const TableBackend& tables, Notice note);
};

}  // namespace tenon::detail
