// How many rows a step gives. A scan's filters are tried on a sample. A column's distinct values
// come from the range in its file's statistics, or else from a sample.
#pragma once

#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

class Estimates {
 public:
  /// Sets the rows of a node whose inputs have theirs. Unless it `samples`, it reads no file.
  void estimate(Node& node, bool samples);
  /// The pairs that meet the conditions.
  double joined_rows(const Node& left, const Node& right, const Exprs& conditions, bool samples);

 private:
  /// A column of a table, which may since have been renamed.
  struct Stored {
    SourcePtr source;
    int column;
    int table;
    std::optional<double> distinct = {};
  };

  void add_scan(const TableScan& scan);
  double step_rows(const Node& node, bool samples);
  double join_rows(const Node& node, bool samples);
  Stored* stored(const Expr& value) const;
  /// In its table, or else among the node's rows.
  double distinct(const Expr& value, const Node& node, bool samples) const;

  std::unordered_map<std::string, std::shared_ptr<Stored>> columns_;
  int tables_ = 0;
};

}  // namespace tenon::detail::sql
