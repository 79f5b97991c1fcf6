#pragma once

#include "host/backend/tables/memory.hpp"

namespace tenon::detail {

/// `TableBackend::summarise`. The backend and its memory must outlive the result.
std::unique_ptr<TableSummaries> summarise_columns(const MatchColumns& build, bool nulls_equal,
                                                  const TimeCondition& band,
                                                  const std::vector<DeviceMeasure>& measures,
                                                  const TableBackend& tables, GpuMemory& memory);

}  // namespace tenon::detail
