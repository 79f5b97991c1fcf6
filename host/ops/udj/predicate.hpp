// Tests of pairs of rows: a user's function, or SQL conditions.
#pragma once

#include "host/backend/common/condition.hpp"
#include "host/ops/common/layout.hpp"
#include "host/ops/expr/expression.hpp"
#include "host/ops/udj/bindings.hpp"
#include "tenon/udf.hpp"

namespace tenon::detail {

/// The input columns that some expressions read. These name a pair's columns as `result` does.
struct PairColumns {
  PairColumns(const expr::Exprs& exprs, const std::vector<ResultColumn>& result);

  bool are_all_of(tenon_side side) const;
  /// From each one's values for so many pairs.
  BatchPtr batch_of(arrow::ArrayVector values, std::int64_t pairs) const;

  SchemaPtr schema;
  std::vector<Origin> origins;
};

/// The values of some columns for each pair of row numbers. An unused side may be empty.
arrow::ArrayVector pair_values(const std::vector<Origin>& columns, const Columns& left,
                               std::span<const Row> left_rows, const Columns& right,
                               std::span<const Row> right_rows);

struct Predicate {
  /// The input columns that it reads.
  std::vector<Origin> columns;
  /// Given their values for some pairs, says which pairs pass. Thread-safe.
  std::function<std::vector<bool>(const arrow::ArrayVector& values, Row pairs)> test;
  /// The same test, where a device can do it.
  std::optional<Condition> on_device = {};
  /// What it asks of the left row alone, and of the right. Either may be null.
  std::array<std::shared_ptr<const Predicate>, 2> alone = {};

  static Predicate of(const Sides& sides, const udf::Where& where);
  /// There is at least one condition.
  static Predicate of(const expr::Exprs& conditions, const std::vector<ResultColumn>& result);

  ColumnList columns_of(tenon_side side) const;
};

}  // namespace tenon::detail
