// Joins whose partners a rule lists one by one: overlap, and the k closest. A thread finds a probe
// row's partners by binary search, a scan places them, and a thread then writes each pair.
//
// Memory: the index has a point and 4 bytes a row, or for spans two points and 15 bytes, and 8 more
// with a last pass. A probe keeps 32 bytes a row for spans, and up to 72 for the closest.
#pragma once

#include <memory>

#include "kernels/join/scan.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::kernels {

/// The partners of one probe batch. The index must outlive them.
class PartnerLists {
 public:
  virtual ~PartnerLists() = default;
  /// Queues the writing of pairs `first .. first + count`. `build_rows` and `ranks` may be null.
  virtual void write(std::uint64_t first, Row count, Row* probe_rows, Row* build_rows, Row* ranks,
                     Queue queue) const = 0;

  Totals totals = {};
  /// For each probe row: the `count` of the result rows that it gives.
  DeviceArray<Range> ranges;
};

/// Any number of queues may probe it at once. Every call waits for its queue.
class PartnerIndex {
 public:
  /// `words` has a point for each row, or a span.
  static std::unique_ptr<PartnerIndex> of(std::span<const std::uint64_t> words,
                                          const Timeline& line, Matching matching, Queue queue);
  virtual ~PartnerIndex() = default;

  /// A row gets at most `closest` of the closest, and any number of spans.
  virtual std::unique_ptr<PartnerLists> probe(std::span<const std::uint64_t> words, Row closest,
                                              Queue queue) const = 0;
  virtual RowList last_pass(Queue queue) const = 0;
};

}  // namespace tenon::kernels
