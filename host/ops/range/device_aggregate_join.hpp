// Aggregates over ranges of partners, whose columns are on a GPU and stay there.
#pragma once

#include "host/ops/range/partner_measures.hpp"

namespace tenon::detail {

/// Whether a device has all the measures, and can compute their operands.
bool suits_device(const PartnerMeasures& measures, const JoinCondition& condition);

/// As `AggregateJoin`. Null, with a note, if some value is too large for the device.
std::unique_ptr<BuiltJoin> aggregate_join_on_device(const JoinCondition& condition,
                                                    const PartnerMeasures& measures,
                                                    const SideRead& right, const ProbePlan& plan,
                                                    MemoryReservation reservation,
                                                    const TableBackend& tables,
                                                    ExecutionContext& exec);

}  // namespace tenon::detail
