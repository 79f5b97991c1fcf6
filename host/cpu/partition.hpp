#pragma once

#include <span>
#include <vector>

#include "host/engine/dictionary.hpp"
#include "host/engine/workers.hpp"

namespace tenon::detail {

/// May lie in memory that will later hold something else.
struct [[gnu::packed, gnu::may_alias]] CodedRow {
  std::uint64_t code;
  Row row;
};

/// A parallel counting sort of the rows that have a code, by `partition_of(code)`. Each partition
/// keeps its rows in order.
template <class PartitionOf>
class Partitioner {
 public:
  /// Counts the rows of each of `count` partitions.
  Partitioner(std::span<const std::uint64_t> codes, std::size_t count, PartitionOf partition_of,
              const Workers& workers)
      : codes_(codes),
        partition_of_(partition_of),
        workers_(workers),
        shares_(count == 1 ? 1 : 2 * workers.count(), std::vector<Row>(count)),
        sizes_(count) {
    workers.for_each(shares_.size(), [&](std::size_t share) {
      for_rows(share, [counts = shares_[share].data()](std::size_t p, CodedRow) { ++counts[p]; });
    });
    for (std::vector<Row>& share : shares_) {
      for (std::size_t p = 0; p < count; ++p) sizes_[p] += std::exchange(share[p], sizes_[p]);
    }
  }

  const std::vector<Row>& sizes() const { return sizes_; }

  /// Writes each partition's rows at its destination.
  void scatter(const std::vector<CodedRow*>& destinations) const {
    workers_.for_each(shares_.size(), [&](std::size_t share) {
      std::vector<CodedRow*> cursors = destinations;
      for (std::size_t p = 0; p < cursors.size(); ++p) cursors[p] += shares_[share][p];
      for_rows(share, [cursors = cursors.data()](std::size_t p, CodedRow row) {
        CodedRow* place = cursors[p]++;
        *place = row;
        prefetch(reinterpret_cast<char*>(place) +
                 64);  // too many streams for the hardware to follow
      });
    });
  }

 private:
  template <class Visit>
  void for_rows(std::size_t share, Visit visit) const {
    const std::uint64_t* codes = codes_.data();
    const PartitionOf partition_of = partition_of_;
    const std::size_t end = codes_.size() * (share + 1) / shares_.size();
    for (std::size_t row = codes_.size() * share / shares_.size(); row < end; ++row) {
      const std::uint64_t code = codes[row];
      if (code != no_code) visit(partition_of(code), CodedRow{code, static_cast<Row>(row)});
    }
  }

  std::span<const std::uint64_t> codes_;
  PartitionOf partition_of_;
  const Workers& workers_;
  std::vector<std::vector<Row>> shares_;  // where each share of the rows starts in each partition
  std::vector<Row> sizes_;
};

}  // namespace tenon::detail
