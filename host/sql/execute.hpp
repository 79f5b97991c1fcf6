// Runs a plan. A scan feeds a join directly, and what follows a join is done by the worker that
// made the batch. Between two joins rows wait in a store, so one operator has the memory at a time,
// and knows its inputs' true sizes.
#pragma once

#include "host/engine/pipeline.hpp"
#include "host/sql/plan.hpp"

namespace tenon::detail::sql {

/// Batches of the node's columns. Both outlive them.
Phases rows_of(const Node& node, Run& run);
/// Whether their order is part of the result.
bool is_ordered(const Node& node);

}  // namespace tenon::detail::sql
