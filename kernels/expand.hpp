#pragma once

#include "kernels/portable/ranges.hpp"
#include "kernels/runtime.hpp"
#include "kernels/scan.hpp"

namespace tenon::kernels {

/// Writes pairs `first .. first + count` as row numbers. `build_order` maps sorted positions to
/// build rows. `build_rows` may be null, where only probe rows are wanted.
void expand_runs(const Runs& runs, const Row* build_order, std::uint64_t first, std::uint64_t count,
                 Row* probe_rows, Row* build_rows, Queue queue);

/// Whether the current device can run the code that this build holds.
cudaError_t can_launch();

}  // namespace tenon::kernels
