#pragma once

#include "host/engine/limits.hpp"
#include "tenon/join.hpp"

namespace tenon::detail {

/// `tenon::join`, with limits that a test can shrink.
std::shared_ptr<Rows> join_within(const Limits& limits, const Input& left, const Input& right,
                                  const JoinOptions& options, const Context& context);

}  // namespace tenon::detail
