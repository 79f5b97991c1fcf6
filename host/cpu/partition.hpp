#pragma once

#include <span>
#include <vector>

#include "host/engine/dictionary.hpp"
#include "host/engine/memory.hpp"
#include "host/engine/workers.hpp"

namespace tenon::detail {

/// The rows that have a code, by partition, and in row order within each.
struct Partitions {
  struct [[gnu::packed]] Entry {
    std::uint64_t code;
    Row row;
  };
  Vector<Entry> entries;
  std::vector<Row> starts;  ///< one for each partition, and the end

  std::span<const Entry> operator[](std::size_t partition) const {
    return entries.subspan(starts[partition], starts[partition + 1] - starts[partition]);
  }
};

/// A parallel counting sort by `partition_of(code)`, which is below `count`.
template <class PartitionOf>
Partitions partition_rows(std::span<const std::uint64_t> codes, std::size_t count,
                          PartitionOf partition_of, const Workers& workers) {
  const std::size_t shares = count == 1 ? 1 : 2 * workers.count();
  std::vector<std::vector<Row>> cursors(shares, std::vector<Row>(count));
  const auto for_rows = [&](auto visit) {
    workers.for_each(shares, [&](std::size_t share) {
      Row* cursor = cursors[share].data();
      const std::size_t end = codes.size() * (share + 1) / shares;
      for (std::size_t row = codes.size() * share / shares; row < end; ++row) {
        const std::uint64_t code = codes[row];
        if (code != no_code) visit(cursor[partition_of(code)]++, code, static_cast<Row>(row));
      }
    });
  };
  for_rows([](Row, std::uint64_t, Row) {});

  Partitions partitions;
  Row total = 0;
  for (std::size_t partition = 0; partition < count; ++partition) {
    partitions.starts.push_back(total);
    for (std::vector<Row>& cursor : cursors) total += std::exchange(cursor[partition], total);
  }
  partitions.starts.push_back(total);

  partitions.entries = Vector<Partitions::Entry>(total);
  for_rows([entries = partitions.entries.data()](Row place, std::uint64_t code, Row row) {
    entries[place] = {code, row};
  });
  return partitions;
}

}  // namespace tenon::detail
