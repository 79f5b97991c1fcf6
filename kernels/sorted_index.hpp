// The GPU join: group, match, scan, expand.
//
// Memory: the index holds a code and a row number for each build row, up to two slots, and four
// bytes more with a last pass; while it is sorted, two more codes and one more row number. A probe
// needs at most three codes and 28 bytes a row, and keeps 16.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/directory.hpp"
#include "kernels/expand.hpp"
#include "kernels/marks.hpp"
#include "kernels/match.hpp"
#include "kernels/scan.hpp"
#include "kernels/sort.hpp"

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

  SortedIndex(DeviceArray<Code> codes, const Rule& rule, Matching matching, Queue queue)
      : finder_(std::move(codes), rule, queue),
        reach_(matching.last_pass == LastPass::none ? 0 : finder_.order.size(), queue),
        matching_(matching) {
    reach_.fill_bytes(0);
  }

  /// Waits for the queue.
  Runs probe(DeviceArray<Code> codes, Queue queue) const {
    const Matched matched = finder_.match(std::move(codes), matching_, reach_.data(), queue);
    return scan_ranges(matched.ranges.span(), matched.rows.data(), queue);
  }

  /// The last pass's rows, after every probe. Waits for the queue.
  RowList last_pass(Queue queue) const {
    const bool matched = matching_.last_pass == LastPass::matched;
    return marked_rows(reach_.span(), build_order(), matched, queue);
  }

  /// For `expand_runs`.
  const Row* build_order() const { return finder_.order.data(); }
  DeviceArray<Row> release_build_order() && { return std::move(finder_.order); }

 private:
  std::conditional_t<std::is_same_v<Rule, EqualRule<Code>>, Directory<Code>, Merger<Code>> finder_;
  DeviceArray<Row> reach_;
  Matching matching_;
};

}  // namespace tenon::kernels
