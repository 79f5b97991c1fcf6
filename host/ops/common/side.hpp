#pragma once

#include <map>
#include <string>
#include <vector>

#include "host/column/flatten.hpp"
#include "host/exec/plan/derived_source.hpp"
#include "host/exec/spill/partitioned.hpp"
#include "kernels/portable/time_options.hpp"
#include "tenon/columns.hpp"

namespace tenon::detail {

inline constexpr int no_column = -1;

/// Rows of one side, one flat array a column, at the input's column numbers. Unread ones are null.
struct Columns {
  arrow::ArrayVector arrays;
  std::int64_t rows = 0;

  arrow::ArrayVector pick(const std::vector<int>& columns) const;
  Columns slice(std::int64_t first, std::int64_t count) const;
};

/// One input of an operator, with its key columns found.
struct Side {
  SourcePtr source;
  std::string role;  ///< "left" or "right"; empty for an operator's only input
  std::vector<int> keys = {};
  int time = no_column;
  /// Columns at the source's end that are only compared, each with the one that it stands for.
  std::map<int, int> derived = {};
  /// The end of a span, or an offset to add to the time.
  int second_time = no_column;

  /// Those that it has, of `time` and `second_time`.
  std::vector<int> times() const;
  /// Such as "the left input (orders.parquet)".
  std::string label() const;
  Message label_of(int column) const;
  /// The step that reads it, in the statistics.
  std::string reading() const { return role.empty() ? "read" : "read " + role; }
  const arrow::Field& field(int column) const { return *source->schema()->field(column); }
  int column(const std::string& name) const;
  /// How many the input itself has.
  int own_columns() const {
    return source->schema()->num_fields() - static_cast<int>(derived.size());
  }
  /// The column that a key or time comes from, or `no_column` for a field of a struct.
  int written(int column) const { return derived.contains(column) ? derived.at(column) : column; }
  /// Returns the new column.
  int derive(DerivedColumn column, int stands_for);
  /// For a plan: the input, its size, and the columns `read`.
  std::string describe(const ColumnList& read) const;
  /// For a message: such as `id = 7, name = "x"`.
  std::string describe_key(const Columns& rows, std::int64_t row) const;
  /// The keys, the times and `others`, each once.
  ColumnList with_keys(ColumnList others = {}) const;

  /// See `Source::with_type`. False if nothing changed.
  bool retype(int column, const TypePtr& type);
  /// Leaves a column of a text file unparsed.
  void keep_text(int column) { retype(column, arrow::utf8()); }
  /// Makes a stream keep all its rows, so that it can be read more than once.
  void hold(ExecutionContext& exec) const;
  /// `batches` have the columns `read`.
  Columns flatten(const Batches& batches, const ColumnList& read, const Limits& limits) const;
  /// `parts` have collected the columns `read`.
  Columns finish(std::vector<Flattener> parts, const ColumnList& read, const Workers& workers,
                 const Limits& limits) const;
  /// Reads the whole side into memory.
  Columns load(const ColumnList& read, MemoryReservation& reservation,
               ExecutionContext& exec) const;

  arrow::DataTypeVector key_types() const;
  arrow::FieldVector fields(const ColumnList& columns) const;
  /// The same columns, with other rows.
  Side with_rows(SourcePtr rows) const {
    return {std::move(rows), role, keys, time, derived, second_time};
  }
  /// Its rows, if they are a partition.
  Store& store() const { return static_cast<Store&>(*source); }
};

struct KeyOptions {
  bool as_text = false;
  Normalize normalize = {};
  /// A stream's records may not come through its source, so no column can be derived there.
  bool may_derive = true;
};

struct Sides {
  Side left;
  Side right;
  /// For each key, whether one name was given for both sides.
  std::vector<bool> has_one_name = {};
  bool may_derive = true;

  /// Finds the key columns, and refuses a pair that cannot be compared. A key from a text file that
  /// is compared with text, or as text, is not parsed.
  Sides(const Input& left_input, const Input& right_input, const std::vector<ColumnPair>& on,
        KeyOptions options);

  /// One input on both sides.
  Sides(const Input& input, const std::vector<std::string>& on, KeyOptions options);

  /// Finds the time columns, and refuses a pair that cannot be compared.
  void find_times(const ColumnPair& names) { find_times({names.left}, {names.right}); }
  /// Likewise for one or two of each side.
  void find_times(const std::vector<std::string>& left_names,
                  const std::vector<std::string>& right_names);
  /// Tells of a key from a text file that spells one number in two ways.
  void note_spellings(ExecutionContext& exec) const;
  /// What they count in. With no time on either side nothing matches, and the unit is whichever
  /// suits the distances.
  kernels::TimeUnit time_unit(bool distances_have_units) const;
  /// Such as " on id = customer_id"; empty without a key.
  std::string name_keys() const;
  /// Lines of a plan.
  std::string describe_keys(KeyRules rules) const;
};

}  // namespace tenon::detail
