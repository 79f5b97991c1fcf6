#pragma once

#include "host/backend/common/backend.hpp"
#include "host/ops/common/side.hpp"

namespace tenon::detail {

/// The build side, coded and indexed: by key, or by key and time.
class JoinIndex {
 public:
  JoinIndex(const Side& side, Columns rows, KeyRules rules,
            const std::optional<TimeCondition>& time, Matching matching, Backend& backend,
            ExecutionContext& exec);

  /// The codes, or points, of probe rows. Thread-safe.
  Vector<std::uint64_t> encode(const Side& side, const Columns& rows, ExecutionContext& exec) const;
  Index& index() const { return *index_; }
  /// What a probe row's keys must lie in to match. Each key has a filter, which may be null.
  std::vector<ValueRange> ranges_for(
      const Side& side, std::span<const std::shared_ptr<const KeyFilter>> filters) const;

 private:
  std::optional<KeyEncoder> encoder_;  // none where there is no key
  kernels::TimeUnit unit_;
  std::optional<Timeline> line_;
  std::unique_ptr<Index> index_;
};

}  // namespace tenon::detail
