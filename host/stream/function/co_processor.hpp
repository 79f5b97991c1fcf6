#pragma once

#include "host/stream/state/processor.hpp"

namespace tenon::detail {

/// Runs the plan's keyed co-process function, on one thread.
std::unique_ptr<Processor> co_processor(const StreamPlan& plan, Layout layout, OnJoined on_joined,
                                        StreamContext& context);

}  // namespace tenon::detail
