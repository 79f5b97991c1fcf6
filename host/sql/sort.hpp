// Arrow sorts as many rows at a time as fit in memory, and the sorted runs are merged.
#pragma once

#include "host/engine/pipeline.hpp"
#include "host/sql/plan.hpp"

namespace tenon::detail::sql {

/// Stable. NaN is greater than every number.
std::vector<Row> sort_order(const BatchPtr& rows, const std::vector<SortKey>& keys);

/// `sort` and `run` outlive them.
Phases sorted(Phases input, SchemaPtr schema, const Sort& sort, Run& run);

}  // namespace tenon::detail::sql
