// Makes a join of a correlated subquery, after Neumann and Kemper, "Unnesting Arbitrary Queries".
//
// The subquery's plan names outer values as parameters. Conditions on them are lifted to its top,
// where they become the join's. An equality passes an aggregate, a window or a limit as a further
// key. Any other use of a parameter first becomes such an equality: the rows are joined there with
// the domain, which is the distinct outer values.
//
//   (SELECT max(v) FROM b WHERE b.k = a.k)    a LEFT JOIN (b GROUP BY k) ON k = a.k
//   (SELECT max(v) FROM b WHERE b.k < a.k)    a LEFT JOIN ((domain d JOIN b ON b.k < d) GROUP BY d)
//                                               ON d IS NOT DISTINCT FROM a.k
#pragma once

#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

class Unnester {
 public:
  /// Each parameter stands for an argument, which is an expression on the rows of `outer`.
  Unnester(const Node& outer, Exprs parameters, Exprs arguments, Namer& namer)
      : outer_(outer),
        parameters_(std::move(parameters)),
        arguments_(std::move(arguments)),
        namer_(namer) {}

  bool has_parameter(const Expr& expr) const;
  bool has_parameter(const Node& node) const;
  /// Leaves no parameter in `node`. Its rows for an outer row are then those that meet the result.
  Exprs lift(Node& node);
  /// Likewise for an aggregate with no key and no filter, but it may then lack the row of no input.
  Exprs lift_through_aggregate(Node& node);
  /// In terms of the outer rows.
  Expr resolved(const Expr& expr) const { return substituted(expr, parameters_, arguments_); }
  Exprs resolved(Exprs conditions) const;

 private:
  struct Domain {
    Node plan;
    Exprs columns;
  };

  Exprs lift_through_step(Node& node);
  Exprs lift_through_join(Node& node);
  Exprs lift_through_limit(Node& node);
  Exprs lift_through_union(Node& node);
  /// Joins `node` with the domain on `conditions`, and makes those the domain's equalities. Returns
  /// the columns that then hold the parameters.
  Exprs join_domain(Node& node, Exprs& conditions, How how = How::inner);
  /// New columns of `node`, on which alone `conditions` then depend.
  Exprs keys_for(Node& node, Exprs& conditions);
  Domain domain() const;
  Exprs equalities(const Exprs& columns) const;

  const Node& outer_;
  Exprs parameters_;
  Exprs arguments_;
  Namer& namer_;
};

/// Whether `test` holds for a condition or a computed value anywhere in a plan.
bool any_expression(const Node& node, const std::function<bool(const Expr&)>& test);

}  // namespace tenon::detail::sql
