#pragma once

#include "host/ops/common/side.hpp"

namespace tenon::detail {

/// Fails if the side holds a key twice, with `failure` and then that key. Null keys count only if
/// they are equal.
void require_unique_keys(const Side& side, KeyRules rules, const Message& failure,
                         ExecutionContext& exec);

}  // namespace tenon::detail
