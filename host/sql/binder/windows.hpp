// Calls with OVER. Each stays a pending expression until its query has been grouped.
#pragma once

#include "host/sql/binder/aggregates.hpp"
#include "host/sql/parser/syntax.hpp"
#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

/// What stands in OVER's brackets.
struct WindowClause {
  Exprs keys = {};
  std::vector<SortKey> order = {};
  Frame frame = {};

  /// Once it has its order. `distance` binds a number or an interval.
  void set_frame(const Syntax& syntax, const std::function<Expr(const Syntax&)>& distance);
};

class WindowCalls {
 public:
  explicit WindowCalls(Namer& namer) : namer_(namer) {}

  /// The functions that are no aggregates.
  static const std::vector<std::string>& names();

  Expr add(const AggregateCall& call, const WindowClause& clause);
  bool are_in(const Expr& expr) const;
  /// Computes the calls of the expressions on top of `rows`, and puts their columns in their place.
  void attach(Node& rows, const std::vector<Expr*>& exprs, std::string_view text);

 private:
  Expr add_call(WindowCall call, const WindowClause& clause);
  Expr shifted(const AggregateCall& call, const WindowClause& clause);
  bool is_call(const Expr& expr) const;
  Over over_for(const Expr& placeholder, Node& rows);

  Namer& namer_;
  /// By the names of pending expressions, whose operands replace these expressions.
  std::map<std::string, Over> calls_;
};

}  // namespace tenon::detail::sql
