// The CPU join: a table from code to range, built in cache-sized partitions by every worker, with
// no atomics, and probed with prefetches.
//
// Memory: the table (see tables.hpp), 4 bytes for each row of a repeated key, and 12 bytes a row
// while it is built.
#include "host/engine/backend.hpp"

#include <atomic>
#include <ranges>

#include "host/cpu/partition.hpp"
#include "host/cpu/ranges.hpp"
#include "host/cpu/tables.hpp"

namespace tenon::detail {
namespace {

/// More partitions than this would make the scatter miss the cache.
constexpr int most_partition_bits = 11;

template <class Table>
class CpuIndex final : public Index {
 public:
  CpuIndex(Table table, int partition_bits, const Codes& codes, Matching matching,
           const Workers& workers)
      : table_(std::move(table)),
        matching_(matching),
        grouped_rows_(codes.values.size()),
        matched_(matching.last_pass == LastPass::none ? 0 : codes.values.size()) {
    const std::size_t count = std::size_t{1} << partition_bits;
    const Partitions partitions = partition_rows(
        codes.values, count,
        [table = table_](std::uint64_t code) { return table.partition_of(code); }, workers);
    table_.allocate(partitions.starts);
    workers.for_each(count, [&](std::size_t partition) {
      table_.clear(partition);
      group(partitions[partition], partitions.starts[partition]);
    });
  }

  std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> codes) override {
    const Vector<Range> partners(codes.size());
    for (std::size_t row = 0; row < codes.size(); ++row) {
      if (row + prefetch_distance < codes.size()) table_.look_ahead(codes[row + prefetch_distance]);
      partners[row] = table_.find(codes[row]);
    }
    if (!matched_.empty()) mark(partners);
    return cpu_ranges(partners, matching_.emit, grouped_rows_);
  }

  Vector<Row> last_pass() override {
    const bool wanted = matching_.last_pass == LastPass::matched;
    const Vector<Row> rows(matched_.size() + 1);
    std::size_t end = 0;
    for (std::size_t row = 0; row < matched_.size(); ++row) {
      rows[end] = static_cast<Row>(row);
      end += matched_[row].load(std::memory_order_relaxed) == wanted;
    }
    return rows.slice(0, end);
  }

 private:
  /// Gives each code of one partition its range. Repeated codes get positions from `position` on.
  void group(std::span<const Partitions::Entry> entries, Row position) {
    std::vector<Range*> repeated;
    for (const auto& entry : entries) {
      Range& range = table_.entry(entry.code);
      range.first = entry.row;
      if (++range.count == 2) repeated.push_back(&range);
    }
    if (repeated.empty()) return;
    // Each range starts at its end and is filled backwards, which leaves its rows in order.
    for (Range* range : repeated) range->first = position += range->count;
    for (const auto& entry : std::views::reverse(entries)) {
      Range& range = table_.entry(entry.code);
      if (range.count > 1) grouped_rows_[--range.first] = entry.row;
    }
  }

  /// A group's first row says whether the group is marked, so a hot key is walked once.
  void mark(std::span<const Range> partners) {
    for (const Range& range : partners) {
      const std::span<const Row> rows = rows_of(range, grouped_rows_);
      if (rows.empty() || matched_[rows.front()].load(std::memory_order_relaxed)) continue;
      for (const Row row : rows) matched_[row].store(true, std::memory_order_relaxed);
    }
  }

  Table table_;
  Matching matching_;
  Vector<Row> grouped_rows_;
  std::vector<std::atomic<bool>> matched_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Limits& limits) : limits_(limits) {}

  std::string name() const override { return "cpu"; }
  std::string method() const override { return "direct addressing for dense keys, else hashing"; }

  Appetite appetite(std::int64_t /*build_rows*/) const override {
    return {limits_.least_batch(), limits_.batch_rows, limits_.batch_rows};
  }

  std::unique_ptr<Index> build(const Codes& codes, Matching matching,
                               const Workers& workers) override {
    const std::size_t rows = codes.values.size();
    const int bits = std::min(static_cast<int>(std::bit_width(rows / limits_.partition_rows)),
                              most_partition_bits);
    // Up to here the direct table is no larger than the hash table, or fits in cache anyway.
    if (codes.domain <= 4 * (rows + limits_.partition_rows)) {
      return std::make_unique<CpuIndex<DirectTable>>(DirectTable(codes.domain, bits), bits, codes,
                                                     matching, workers);
    }
    return std::make_unique<CpuIndex<HashTable>>(HashTable(bits), bits, codes, matching, workers);
  }

 private:
  Limits limits_;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend(const Limits& limits) {
  return std::make_unique<CpuBackend>(limits);
}

}  // namespace tenon::detail
