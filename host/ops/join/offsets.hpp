// An as-of join at several offsets: its left input gives each row once for each.
#pragma once

#include "host/ops/common/side.hpp"
#include "tenon/time.hpp"

namespace tenon::detail {

/// As durations, integers or doubles. Refuses one that does not suit times of that unit.
ArrayPtr offsets_in(const std::vector<Distance>& offsets, kernels::TimeUnit unit);

/// The same side, where each row comes once for each offset, which is its second time. Only the
/// columns `read` keep their values.
Side at_offsets(Side side, const ColumnList& read, const ArrayPtr& offsets, ExecutionContext& exec);

}  // namespace tenon::detail
