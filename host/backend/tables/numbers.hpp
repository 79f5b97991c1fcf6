// `TableBackend::calculate` and `aggregate`.
#pragma once

#include "host/backend/tables/memory.hpp"
#include "kernels/column/aggregate.hpp"

namespace tenon::detail {

kernels::Reduction reduction_for(const DeviceMeasure& measure);
/// As the kernels of that reduction read it.
kernels::KeyColumn operand_of(const DeviceMeasure& measure);
/// `is_valid` has a byte for each row, or none if no row is null. Unless it is empty, this waits
/// for the queue.
ArrayPtr array_on_device(const TypePtr& type, std::int64_t rows, const BufferPtr& values,
                         std::span<const std::uint8_t> is_valid, GpuMemory& memory,
                         kernels::Queue queue);

ArrayPtr calculate_on_device(const Formula& formula, const arrow::ArrayVector& columns, Row rows,
                             const TableBackend& tables, GpuMemory& memory);
std::optional<arrow::ArrayVector> aggregate_on_device(const arrow::ArrayVector& keys,
                                                      const std::vector<DeviceMeasure>& measures,
                                                      Row rows, const TableBackend& tables,
                                                      GpuMemory& memory);

}  // namespace tenon::detail
