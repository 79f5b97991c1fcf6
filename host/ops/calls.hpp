// The public calls, with limits that a test can shrink.
#pragma once

#include "host/engine/limits.hpp"
#include "tenon/asof.hpp"
#include "tenon/band.hpp"
#include "tenon/cross_group.hpp"
#include "tenon/join.hpp"
#include "tenon/udj.hpp"

namespace tenon::detail {

std::shared_ptr<Rows> join_within(const Limits& limits, const Input& left, const Input& right,
                                  const JoinOptions& options, const Context& context);
std::shared_ptr<Rows> join_within(const Limits& limits, const Input& left, const Input& right,
                                  const AsofOptions& options, const Context& context);
std::shared_ptr<Rows> join_within(const Limits& limits, const Input& left, const Input& right,
                                  const BandOptions& options, const Context& context);
std::shared_ptr<Rows> udj_within(const Limits& limits, const Input& left, const Input& right,
                                 const UdjFunction& function, const UdjOptions& options,
                                 const Context& context);
std::shared_ptr<Rows> cross_group_within(const Limits& limits, const Input& input,
                                         const std::optional<CrossFunction>& function,
                                         const CrossGroupOptions& options, const Context& context);

}  // namespace tenon::detail
