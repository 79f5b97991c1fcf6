// The GPU join: group, match, scan, expand. Where a probe row gives at most one result row, as with
// unique build keys, matching writes the pairs and the last two steps fall away.
//
// Memory: the index holds a code and a row number for each build row, up to two slots, and four
// bytes more with a last pass; while it is sorted, two more codes and one more row number. A probe
// needs at most three codes and 28 bytes a row, and keeps 16.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/join/directory.hpp"
#include "kernels/join/expand.hpp"
#include "kernels/join/marks.hpp"
#include "kernels/join/match.hpp"
#include "kernels/join/scan.hpp"
#include "kernels/sort/sort.hpp"

namespace tenon::kernels {

/// Calls `use` with a value of the narrowest code type that holds `domain`.
template <class Use>
auto with_code_type(std::uint64_t domain, Use use) {
  return domain <= std::numeric_limits<std::uint32_t>::max() ? use(std::uint32_t{})
                                                             : use(std::uint64_t{});
}

/// Once its queue has been waited for, any number of other queues may probe it at once.
template <class Rule>
class SortedIndex {
 public:
  using Code = typename Rule::Code;

  SortedIndex(DeviceArray<Code> codes, const Rule& rule, Matching matching, Gatherer gatherer,
              Queue queue)
      : finder_(std::move(codes), rule, queue),
        reach_(matching.last_pass == LastPass::none ? 0 : finder_.order.size(), queue),
        matching_(matching),
        gatherer_(gatherer) {
    reach_.fill_bytes(0);
  }

  /// Only queues work.
  Matched probe(DeviceArray<Code> codes, Queue queue) const {
    return finder_.match(std::move(codes), matching_, gatherer_, reach_.data(), queue);
  }

  /// The build rows that every probe passes over.
  std::size_t swept_rows() const {
    return finder_.sweeps(matching_, gatherer_) ? finder_.order.size() : 0;
  }

  /// The last pass's rows, after every probe. Waits for the queue.
  RowList last_pass(Queue queue) const {
    const bool matched = matching_.last_pass == LastPass::matched;
    return marked_rows(reach_.span(), build_order(), matched, queue);
  }

  const auto& finder() const { return finder_; }
  /// For `expand_runs`.
  const Row* build_order() const { return finder_.order.data(); }
  DeviceArray<Row> release_build_order() && { return std::move(finder_.order); }

 private:
  std::conditional_t<std::is_same_v<Rule, EqualRule<Code>>, Directory<Code>, Merger<Code>> finder_;
  DeviceArray<Row> reach_;
  Matching matching_;
  Gatherer gatherer_;
};

}  // namespace tenon::kernels
