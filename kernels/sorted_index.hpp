// The GPU join: sort, merge, scan, expand.
//
// Memory: the index holds a code and a row number for each build row, and four bytes more with a
// last pass; twice that while it is sorted. A probe needs at most two codes and 28 bytes a row, and
// keeps 16.
#pragma once

#include <cstdint>
#include <limits>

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
      : build_(sort_for(rule, std::move(codes), queue)),
        reach_(matching.last_pass == LastPass::none ? 0 : build_.rows.size(), queue),
        rule_(rule),
        matching_(matching) {
    reach_.fill_bytes(0);
  }

  /// Waits for the queue.
  Runs probe(DeviceArray<Code> codes, Queue queue) const {
    const auto probe = sort_for(rule_, std::move(codes), queue);
    const auto ranges = match_ranges(build_, probe, rule_, matching_, reach_.data(), queue);
    return scan_ranges(ranges.span(), matching_.in_order ? nullptr : probe.rows.data(), queue);
  }

  /// The last pass's rows, after every probe. Waits for the queue.
  RowList last_pass(Queue queue) const {
    const bool matched = matching_.last_pass == LastPass::matched;
    return marked_rows(reach_.span(), build_order(), matched, queue);
  }

  /// For `expand_runs`.
  const Row* build_order() const { return build_.rows.data(); }
  DeviceArray<Row> release_build_order() && { return std::move(build_.rows); }

 private:
  Sorted<Code> build_;
  DeviceArray<Row> reach_;
  Rule rule_;
  Matching matching_;
};

}  // namespace tenon::kernels
