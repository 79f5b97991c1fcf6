// Subqueries in expressions. Each stays a pending expression until its clause knows which rows it
// is computed for, and is then joined with those.
//
// EXISTS and ANY that filter rows by themselves are semi joins, and NOT EXISTS is an anti join. All
// others are made aggregates of one row, and joined as groups: EXISTS is a count above 0, and IN is
// that of the equal rows, beside the count of nulls.
#pragma once

#include "host/sql/binder/unnest.hpp"

namespace tenon::detail::sql {

struct Subquery {
  enum class Kind : std::uint8_t { scalar, exists, any };

  Kind kind;
  std::string_view text;
  Node plan;
  Exprs values;
  Exprs parameters;
  /// ANY is true if `sought comparison value` holds in some row, for each of them. They are
  /// parameters or literals, and several are compared only by =.
  Exprs sought = {};
  std::string comparison = {};
};

class Subqueries {
 public:
  explicit Subqueries(Namer& namer) : namer_(namer) {}

  /// There is an argument for each parameter.
  Expr add(Subquery subquery, const Exprs& arguments);
  bool are_in(const Expr& expr) const;
  /// Joins `rows` with the subqueries of an expression, and returns it without them.
  Expr attach(Node& rows, const Expr& expr);
  void filter(Node& rows, const Exprs& conditions);

 private:
  const Subquery* find(const Expr& expr) const;
  Exprs arguments_for(Node& rows, const Expr& placeholder);
  Expr value_of(Node& rows, const Subquery& subquery, const Exprs& arguments);
  Expr row_among(Node& rows, const Subquery& subquery, const Exprs& arguments);
  Expr any_value(Node& rows, const Subquery& subquery, const Exprs& arguments);
  /// `plan` has exactly one row, unless it is filtered.
  Expr join_one_row(Node& rows, Node plan, Expr value, const Subquery& subquery,
                    const Exprs& arguments);
  Expr has_rows(Node& rows, Node plan, const Subquery& subquery, const Exprs& arguments);
  void join(Node& rows, Node plan, Join join, std::string_view text);

  Namer& namer_;
  std::map<std::string, Subquery> subqueries_;
  std::vector<Assignment> attached_;  // each pending expression, and its value
  std::int64_t steps_ = 0;
};

/// Keeps the parameters that `plan` or `value` has.
Unnester unnester_for(const Node& outer, const Node& plan, const Expr& value,
                      const Exprs& parameters, const Exprs& arguments, Namer& namer);

}  // namespace tenon::detail::sql
