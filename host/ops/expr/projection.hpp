// The stage that computes columns and filters rows.
#pragma once

#include "host/exec/plan/source.hpp"
#include "host/ops/expr/expression.hpp"

namespace tenon::detail::expr {

/// A column, and what it holds.
struct Assignment {
  Expr column;
  Expr value;
};

struct Projection {
  /// Each may use the ones before it.
  std::vector<Assignment> assignments = {};
  Exprs filters = {};
  /// The result's columns, by name. Null keeps all, and is only for `apply`.
  SchemaPtr kept = nullptr;

  BatchPtr apply(BatchPtr batch) const;
};

/// The columns of `schema` that the expressions use.
ColumnList columns_used(const arrow::Schema& schema, const Exprs& exprs);

/// Applies it to rows of the schema `given`: on the GPU, where the operator works there and it can.
Pipelines projected(Pipelines rows, Projection projection, SchemaPtr given, ExecutionContext& exec);

/// Filters go down to an input that applies them. Comparisons with literals also let a file skip
/// row groups.
std::shared_ptr<Rows> project_within(const Limits& limits, SourcePtr input, Projection projection,
                                     const Context& context);

}  // namespace tenon::detail::expr
