#pragma once

#include "host/backend/common/backend.hpp"
#include "host/ops/common/side.hpp"

namespace tenon::detail {

/// The times of some rows: none, one or two.
std::vector<Times> times_of(const Side& side, const Columns& rows, kernels::TimeUnit unit,
                            Allocator allocator = {});

/// The build side, coded and indexed: by key, or by key and time.
class JoinIndex {
 public:
  JoinIndex(const Side& side, Columns rows, KeyRules rules,
            const std::optional<TimeCondition>& time, Matching matching, Backend& backend,
            ExecutionContext& exec);

  /// The codes, points or spans of probe rows. Thread-safe.
  Vector<std::uint64_t> encode(const Side& side, const Columns& rows, ExecutionContext& exec);
  /// `Kind` is what the backend builds for the time condition.
  template <class Kind = Index>
  Kind& index() const {
    return static_cast<Kind&>(*index_);
  }
  /// What a probe row's keys must lie in to match. Each key has a filter, which may be null.
  std::vector<ValueRange> ranges_for(
      const Side& side, std::span<const std::shared_ptr<const KeyFilter>> filters) const;
  /// The build spans that end before they start, and the probe spans so far.
  std::array<std::uint64_t, 2> reversed() const { return {reversed_[0], reversed_[1]}; }

 private:
  Points points_of(std::span<const std::uint64_t> keys, std::span<const Times> times, bool of_probe,
                   const Workers& workers);

  std::optional<KeyEncoder> encoder_;  // none where there is no key
  kernels::TimeUnit unit_;
  std::optional<Timeline> line_;
  std::unique_ptr<Index> index_;
  std::array<std::atomic<std::uint64_t>, 2> reversed_ = {};
};

/// Those of some of the `all` rows that `codes` are for.
inline Vector<std::uint64_t> codes_of_rows(const Vector<std::uint64_t>& codes, std::int64_t all,
                                           std::int64_t first, std::int64_t count) {
  const std::size_t words = codes.size() / all;
  return codes.slice(first * words, count * words);
}

}  // namespace tenon::detail
