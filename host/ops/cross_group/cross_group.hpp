#pragma once

#include "host/backend/common/tables.hpp"
#include "host/ops/common/layout.hpp"
#include "host/ops/udj/predicate.hpp"
#include "tenon/cross_group.hpp"

namespace tenon::detail {

/// What becomes of each pair.
struct CrossShape {
  /// A pair's first row is the left, and its second the right. Unused with a function.
  std::vector<ResultColumn> columns = {};
  std::optional<UdjFunction> function = {};
  /// A pair whose rows have the same value here is dropped.
  int label = no_column;
  /// Sees the rows before they are grouped, and may refuse them. The backend is set where they are
  /// on a GPU.
  std::function<void(const Columns&, const TableBackend*)> inspect = {};
  /// A pair that fails it is dropped. It does not go with a label.
  std::optional<Predicate> predicate = {};
};

/// `columns` of an input as NAME_a, and then as NAME_b.
std::vector<ResultColumn> on_both_members(const Side& side, const ColumnList& columns);

/// The one operator behind `cross_group` and `graph::project`. `sides` has the keys of `options`.
std::shared_ptr<Rows> cross_pairs(const Limits& limits, const Sides& sides, const CrossShape& shape,
                                  const CrossGroupOptions& options, const Context& context);

}  // namespace tenon::detail
