// The options of `join`, `asof`, `band` and `overlap`, in one form.
#pragma once

#include "host/ops/join/pair_join.hpp"
#include "tenon/compare.hpp"

namespace tenon::detail {

struct JoinCall {
  // NOLINTBEGIN(google-explicit-constructor): each is another spelling of the same call
  JoinCall(const JoinOptions& given);
  JoinCall(const AsofOptions& given);
  JoinCall(const BandOptions& given);
  JoinCall(const OverlapOptions& given);
  // NOLINTEND(google-explicit-constructor)

  /// With keys and times found.
  Sides sides_of(const Input& left, const Input& right) const;
  std::shared_ptr<Rows> rows(const Limits& limits, const Input& left, const Input& right,
                             const Context& context) const;

  JoinOptions options;
  std::optional<kernels::TimeOptions> time;
  /// The names of the left's times, and of the right's.
  std::array<std::vector<std::string>, 2> times;
  std::vector<Distance> offsets;
};

}  // namespace tenon::detail
