// Tables that a query spells out: VALUES and range().
#pragma once

#include "host/exec/plan/source.hpp"
#include "host/ops/expr/expression.hpp"

namespace tenon::detail::sql {

/// Of rows of literals, all as long. Its columns are col0, col1 and so on.
SourcePtr values_table(const std::vector<expr::Exprs>& rows);
/// `name` is range, which leaves out its end, or generate_series.
SourcePtr range_table(const std::string& name, const expr::Exprs& operands);

}  // namespace tenon::detail::sql
