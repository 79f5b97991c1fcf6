// Turns a query's steps into the operators that the library's own calls make.
#pragma once

#include "host/sql/plan/plan.hpp"

namespace tenon::detail::sql {

/// A source of the node's columns, in the order of their names. Only its shared WITH tables are
/// made yet.
SourcePtr lower(const Node& node, ExecutionContext& exec);
/// Whether the order of its rows is part of the result.
bool is_ordered(const Node& node);
std::int64_t estimated_rows(const Node& node);

}  // namespace tenon::detail::sql
