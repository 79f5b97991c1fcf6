// The result's columns: their names, their types, and the input columns that they come from.
#pragma once

#include "host/ops/side.hpp"
#include "tenon/how.hpp"

namespace tenon::detail {

inline constexpr int no_column = -1;

/// With both sides set, it is a merged key: the left's value, or the right's where there is none.
struct ResultColumn {
  std::shared_ptr<arrow::Field> field;
  int left = no_column;
  int right = no_column;
  /// A matched row has the very same value on both sides, so the cheaper one may be read.
  bool twins = false;
};

struct LayoutOptions {
  How how;
  bool keys_as_text;
  std::string suffix;
  std::vector<Selection> select;
};

class Layout {
 public:
  /// `run` is for reading a key column, where only its values can tell which type holds both.
  Layout(const Sides& sides, const LayoutOptions& options, Run& run);

  const std::vector<ResultColumn>& columns() const { return columns_; }
  SchemaPtr schema() const;
  /// The input columns that `side` (`&ResultColumn::left` or `right`) supplies.
  ColumnList sources(int ResultColumn::* side) const;

 private:
  void select(const std::vector<Selection>& selections);
  void require_distinct_names() const;

  std::vector<ResultColumn> columns_;
};

}  // namespace tenon::detail
