// One query's GROUP BY and aggregate calls, gathered while its expressions are bound.
#pragma once

#include "host/sql/binder/aggregates.hpp"
#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

class Grouping {
 public:
  /// It computes keys and operands on top of `input`. Both outlive it.
  Grouping(Node& input, Namer& namer) : input_(input), namer_(namer) {}

  Node& input() const { return input_; }
  /// `value` is `key` without its subqueries.
  void add_key(const Expr& key, const Expr& value);
  /// Groups by windows of `time` too.
  const Window& add_window(Window window, const Expr& time);
  Expr measure(AggregateCall aggregate);
  /// A value of any type, from a group's last row.
  Expr last(const Expr& value);
  bool is_empty() const { return aggregate_.keys.empty() && aggregate_.measures.empty(); }

  /// An expression in terms of the keys and measures. In a window any other column has its last
  /// value, and elsewhere it is refused.
  Expr of_groups(const Expr& expr);
  /// Puts the aggregation on top of the input.
  void finish(std::string_view text) &&;

 private:
  Expr add_measure(Measure measure);

  Node& input_;
  Namer& namer_;
  Aggregate aggregate_;
  std::vector<Assignment> keys_;
  ColumnSet results_;
};

}  // namespace tenon::detail::sql
