// A stream join's options, checked against its inputs.
#pragma once

#include "host/io/common/streaming.hpp"
#include "host/keys/points.hpp"
#include "host/ops/common/layout.hpp"
#include "tenon/co_process.hpp"

namespace tenon::detail {

/// A result column that no input has: `_op`, or one that a function adds. It goes in
/// `ResultColumn::left`, and is its own inverse.
constexpr int made_column(int index) { return -2 - index; }

struct StreamSide {
  Side input;
  bool is_table = false;
  bool is_preserved = false;
  std::vector<int> primary_key = {};
  std::vector<int> delete_columns = {};
  ColumnList read = {};

  // A record keeps some extra columns, which are numbered after the input's own.
  /// Columns as a function sees them: which, and as what.
  std::vector<std::pair<int, TypePtr>> bound = {};
  int row_number = no_column;  ///< tells a changelog's rows apart
  int message_time = no_column;
  /// Those read, and the extra ones.
  ColumnList kept = {};
  arrow::DataTypeVector kept_types = {};

  int first_extra() const { return input.source->schema()->num_fields(); }
  /// Whether it is a table with at most one row for each join key.
  bool is_unique() const { return primary_key == input.keys; }
  /// Arrays of the `kept` columns, put at their numbers.
  Columns as_columns(const arrow::ArrayVector& arrays) const;
};

/// What a join must know of the query around it.
struct Surroundings {
  /// Whether each input's last column is true for a record that removes its key.
  std::array<bool, 2> ends_in_tombstones = {};
  bool ends_in_topic = false;
  bool feeds_a_join = false;
  /// Set where several joins keep one stream time, which comes to them as ticks, in this unit.
  std::optional<kernels::TimeUnit> clock = {};
};

/// Of the columns that `StreamPlan::for_join` adds to a changelog.
inline constexpr std::array row_number_names = {"_left_row", "_right_row"};

class StreamPlan final : co::Setup, co::States {
 public:
  StreamPlan(const Input& left, const Input& right, StreamOptions given, Surroundings around,
             ExecutionContext& exec);

  KeyRules rules() const { return {options.nulls_equal, options.keys_as_text}; }
  bool is_changelog() const;
  bool is_versioned() const { return options.right_as == As::versioned; }
  /// Whether records wait for stream time, and can be late.
  bool is_timed() const { return window || is_versioned(); }
  /// Whether a side's records must also be found oldest first: to be dropped, or padded.
  bool has_queue(int side) const {
    return is_timed() || (sides[side].is_preserved && !sides[0].is_table && !sides[1].is_table);
  }
  /// The result's columns, and then what a topic needs besides.
  std::pair<Layout, MessageShape> for_topic() const;
  /// Likewise for another join: the numbers that name a changelog's rows, and message times.
  Layout for_join() const;
  /// All that a checkpoint's state depends on. It is stored, so it must never be reworded.
  std::string identity() const;

  StreamOptions options;
  Surroundings surroundings;
  std::array<StreamSide, 2> sides;
  kernels::TimeUnit unit;
  std::optional<kernels::TimeMatch> window;
  kernels::TimeMatch grace;  ///< in `after`
  arrow::FieldVector made;
  std::optional<Layout> layout;
  std::optional<Layout> late_layout;
  /// Set for a function that declares its state: a line for each slot.
  std::optional<std::vector<std::string>> declared;

 private:
  int bind(int side, const std::string& name, co::Value example) override;
  void declare(const std::string& name, co::Value example) override;
  int keep(const std::string& name, std::string_view kind,
           std::initializer_list<co::Stored> examples) override;

  void check_options() const;
  void find_columns(StreamSide& side, const std::vector<std::string>& primary_key,
                    bool from_topic) const;
  void find_kept_columns(int index);
  void add_message_times(std::vector<ResultColumn>& columns) const;
  Layout layout_for(const Sides& both, How how, ExecutionContext& exec) const;
};

}  // namespace tenon::detail
