// `TableBackend::calculate` and `aggregate`.
#pragma once

#include "host/backend/tables/memory.hpp"

namespace tenon::detail {

ArrayPtr calculate_on_device(const Formula& formula, const arrow::ArrayVector& columns, Row rows,
                             const TableBackend& tables, GpuMemory& memory);
std::optional<arrow::ArrayVector> aggregate_on_device(const arrow::ArrayVector& keys,
                                                      const std::vector<DeviceMeasure>& measures,
                                                      Row rows, const TableBackend& tables,
                                                      GpuMemory& memory);

}  // namespace tenon::detail
