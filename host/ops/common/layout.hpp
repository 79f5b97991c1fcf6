// The result's columns: their names, their types, and the input columns that they come from.
#pragma once

#include "host/ops/common/side.hpp"
#include "tenon/how.hpp"

namespace tenon::detail {

/// With both sides set, it is a merged key: the left's value, or the right's where there is none.
struct ResultColumn {
  std::shared_ptr<arrow::Field> field;
  int left = no_column;
  int right = no_column;
  /// A matched row has the very same value on both sides, so the cheaper one may be read.
  bool same_on_both_sides = false;
  /// A column of neither side labels each pair: by its rank, up to this, or by the sides it has.
  Row ranks = 0;
  bool is_indicator = false;

  bool is_label() const { return ranks > 0 || is_indicator; }
  /// What a pair's rank, or its `kernels::padded_side`, picks from.
  ArrayPtr labels(bool build_left, std::int64_t build_rows) const;
};

struct LayoutOptions {
  How how;
  bool keys_as_text;
  std::string suffix;
  std::vector<Selection> select;
  /// A suffixed name that is taken too gets a number. As-of joins are chained, and keep both times.
  bool numbers_clashes = false;
};

/// The type that holds the values of two key columns, or null. It may read a column to tell.
TypePtr merged_type(const Sides& sides, int left, int right, bool keys_as_text,
                    ExecutionContext& exec);

/// Leaves in `fields` those selected, under their new names, and returns where each was. Refuses a
/// name that is then held twice.
std::vector<int> select_fields(arrow::FieldVector& fields,
                               const std::vector<Selection>& selections);

class Layout {
 public:
  /// Before any selection. Only a right or a full join needs the context.
  static std::vector<ResultColumn> every_column(const Sides& sides, const LayoutOptions& options,
                                                ExecutionContext* exec);
  /// Those that a join's conditions and aggregates name.
  static std::vector<ResultColumn> inner_columns(const Sides& sides, const std::string& suffix,
                                                 bool numbers_clashes = false) {
    return every_column(sides, {How::inner, false, suffix, {}, numbers_clashes}, nullptr);
  }

  Layout(const Sides& sides, const LayoutOptions& options, ExecutionContext& exec)
      : Layout(every_column(sides, options, &exec), options.select) {}
  Layout(const std::vector<ResultColumn>& columns, const std::vector<Selection>& selections)
      : columns_(columns) {
    select(selections);
  }

  /// Columns for our own use, whose names may clash.
  explicit Layout(std::vector<ResultColumn> columns) : columns_(std::move(columns)) {}

  const std::vector<ResultColumn>& columns() const { return columns_; }
  SchemaPtr schema() const;
  /// The input columns that `side` (`&ResultColumn::left` or `right`) supplies.
  ColumnList sources(int ResultColumn::* side) const;
  /// The columns of a probe row's pairs, and of the last pass. In them, a merged key names only the
  /// sides that are read.
  std::vector<ResultColumn> for_probes(bool build_left) const;
  std::vector<ResultColumn> for_last_pass(bool build_left) const;

  /// Has `side`, whose columns `from` names, give as indices what text it can, if that is only
  /// copied.
  void keep_indices(Side& side, int ResultColumn::* from);

 private:
  void select(const std::vector<Selection>& selections);

  std::vector<ResultColumn> columns_;
};

}  // namespace tenon::detail
