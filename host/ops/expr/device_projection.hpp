// A projection as a GPU computes it: formulas in turn, each of which adds a column, and then one
// condition on all the columns.
#pragma once

#include "host/ops/expr/projection.hpp"

namespace tenon::detail::expr {

class DeviceProjection {
 public:
  /// For batches of that schema. None if a device cannot compute all of it.
  static std::optional<DeviceProjection> of(const Projection& projection, const SchemaPtr& input);

  /// Null if the device cannot for these values.
  BatchPtr apply(const arrow::RecordBatch& batch, const TableBackend& tables) const;

 private:
  /// Each gives a column or a literal that has the value, or null.
  Expr compile(const Expr& value);
  Expr compile_choice(std::span<const Expr> steps, const TypePtr& type);
  Expr add(Formula formula, const Expr& first, const Expr& second);
  std::optional<Condition> compile_conditions(const Exprs& conditions);

  SchemaPtr slots_;  // the input's columns, and then those of the formulas
  std::vector<Formula> formulas_;
  std::vector<Assignment> aliases_;
  std::optional<Condition> filter_;
  SchemaPtr kept_;
  std::vector<int> kept_slots_;
};

/// Gives `on_device` each batch that has a column on a GPU. Any other goes to `on_host`, as does
/// one for which that gives null or finds the device full; `exec` then notes it, once.
Stage preferring_device(const std::function<BatchPtr(const BatchPtr&)>& on_device,
                        const Stage& on_host, const std::string& work, ExecutionContext& exec);

}  // namespace tenon::detail::expr
