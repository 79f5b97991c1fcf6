// The public calls, with limits that a test can shrink.
#pragma once

#include "host/base/limits.hpp"
#include "tenon/compare.hpp"
#include "tenon/cross_group.hpp"

namespace tenon::detail {

/// For the options of `join`, `asof`, `band` and `overlap`.
template <class Options>
std::shared_ptr<Rows> join_within(const Limits& limits, const Input& left, const Input& right,
                                  const Options& options, const Context& context);

std::shared_ptr<Rows> cross_group_within(const Limits& limits, const Input& input,
                                         const std::optional<CrossFunction>& function,
                                         const CrossGroupOptions& options, const Context& context);

std::shared_ptr<Rows> diff_within(const Limits& limits, const Input& old_rows,
                                  const Input& new_rows, const DiffOptions& options,
                                  const Context& context);

}  // namespace tenon::detail
