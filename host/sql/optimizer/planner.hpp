// Rearranges a bound query: filters go down as far as they may, inner joins are put in order, each
// join gets its method, and columns that nothing needs are dropped.
#pragma once

#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

/// If its rows are to be joined, it estimates them with care.
void plan(Query& query, Namer& namer, bool is_joined = false);

/// Finds a join's keys and times among its conditions. Its inputs have been planned.
void choose_method(Node& node, Namer& namer, bool is_streaming);
void swap_sides(Node& node);
/// Where `node` aggregates a band join, has the join measure ranges in place of making pairs.
void aggregate_over_ranges(Node& node, Namer& namer);
/// Leaves `node` with just the columns `needed`, and its inputs with what that takes.
void prune(Node& node, const ColumnSet& needed);

/// Two bounds on the right time less the left.
struct Band {
  ExprPair times;
  kernels::TimeOptions timing;
  /// The conditions that it does not settle.
  Exprs rest;
};
std::optional<Band> find_band(const Node& join,
                              const std::function<bool(const Expr&, int side)>& may_be_time);
bool is_inequality(const Expr& condition);
/// Spans that meet wherever the conditions hold. See `Join`.
struct Overlap {
  ExprPair starts;
  ExprPair ends;
  kernels::TimeOptions timing;
};
std::optional<Overlap> find_overlap(const Node& join);
/// Removes a bound on the distance between an as-of join's times from its conditions.
std::optional<Distance> take_tolerance(Node& join, Direction direction);

}  // namespace tenon::detail::sql
