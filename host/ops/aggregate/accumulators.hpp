// The few functions that aggregates are made of. Each keeps a state for every group.
#pragma once

#include "host/ops/expr/expression.hpp"

namespace tenon::detail::expr {

struct Measure {
  Expr column;
  /// One of count_all, count, sum, min, max, first, last, moments and quantile.
  std::string function;
  Expr operand = nullptr;
  /// It takes each of a group's values once.
  bool is_distinct = false;
  /// Of a quantile, with how many rows each of its rows stands for.
  double fraction = 0;
  Expr weight = nullptr;

  /// Whether it needs all a group's values at once, so that partial results cannot be merged.
  bool is_holistic() const { return is_distinct || function == "quantile"; }
};

/// Of pairs of doubles. They merge by the formulas of Chan and others, which lose little precision.
struct Moments {
  double count = 0;
  std::array<double, 2> means = {};
  /// The sums of the products of deviations: xx, yy and xy.
  std::array<double, 3> products = {};

  static TypePtr type() { return arrow::fixed_size_binary(sizeof(Moments)); }
  void add(const Moments& other);
};

class Accumulator {
 public:
  static std::unique_ptr<Accumulator> of(const Measure& measure);
  virtual ~Accumulator() = default;

  /// Each row's group is below `count`, which never shrinks.
  virtual void add(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count) = 0;
  /// A value for each group, of the measure's type.
  virtual ArrayPtr finish() = 0;
  virtual std::int64_t bytes() const = 0;
};

}  // namespace tenon::detail::expr
