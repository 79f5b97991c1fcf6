// The CPU join: a table from code to range, built in cache-sized partitions by every worker, with
// no atomics, and probed with prefetches.
//
// Memory: the table, 4 bytes for each row of a repeated key, and with a last pass 1 byte a row.
#include "host/backend/common/backend.hpp"

#include <atomic>

#include "host/backend/cpu/cross.hpp"
#include "host/backend/cpu/direct_table.hpp"
#include "host/backend/cpu/graph.hpp"
#include "host/backend/cpu/hash_table.hpp"
#include "host/backend/cpu/ranges.hpp"
#include "host/backend/cpu/time_index.hpp"

namespace tenon::detail {
namespace {

using kernels::Range;

template <class Table>
class CpuIndex final : public Index {
 public:
  CpuIndex(Table table, int partition_bits, const Codes& codes, Matching matching,
           const Workers& workers)
      : table_(std::move(table)),
        matching_(matching),
        grouped_rows_(codes.values.size() + rows_copied_at_once),
        matched_(matching.last_pass == LastPass::none ? 0 : codes.values.size()) {
    Partitioner partitioner(codes.values, std::size_t{1} << partition_bits, table_.partition_of(),
                            workers);
    const std::vector<Row>& starts = partitioner.starts();
    const std::vector<CodedRow*> staged = table_.stage(starts);
    partitioner.scatter([staged = staged.data(), starts = starts.data()](
                            std::size_t p, Row place, std::uint64_t code, Row row) {
      CodedRow* slot = staged[p] + (place - starts[p]);
      *slot = {code, row};
      prefetch(slot + 6);
    });
    workers.for_each(staged.size(), [&](std::size_t p) {
      group(p, {staged[p], starts[p + 1] - starts[p]}, starts[p]);
    });
    table_.unstage();
  }

  std::unique_ptr<Ranges> probe(std::span<const std::uint64_t> codes) override {
    const Vector<Range> partners(codes.size());
    table_.find(codes, partners);
    if (!matched_.empty()) mark(partners);
    return cpu_ranges(partners, matching_.emit, grouped_rows_);
  }

  Vector<Row> last_pass() override { return last_pass_rows(matched_, matching_.last_pass); }

 private:
  /// Gives each code of one partition its range. Repeated codes get positions from `position` on.
  void group(std::size_t partition, std::span<const CodedRow> staged, Row position) {
    const Vector<CodedRow> rows(staged.size());
    const Vector<decltype(table_.home_of(0))> homes(staged.size());
    for (std::size_t i = 0; i < staged.size(); ++i) {
      rows[i] = staged[i];
      homes[i] = table_.home_of(staged[i].code);
    }
    table_.clear(partition);

    const Vector<Range*> ranges(rows.size());
    const Vector<Range*> repeated(rows.size());
    std::size_t repeats = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Range& range = table_.entry(partition, rows[i].code, homes[i]);
      range = {rows[i].row, range.count + 1};
      ranges[i] = repeated[repeats] = &range;
      repeats += range.count == 2;
    }
    if (repeats == 0 || !lists_groups()) return;

    // Each range starts at its end and is filled backwards, which leaves its rows in order.
    for (Range* range : repeated.first(repeats)) range->first = position += range->count;
    std::size_t members = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[members] = rows[i];
      ranges[members] = ranges[i];
      members += ranges[i]->count > 1;
    }
    while (members-- > 0) grouped_rows_[--ranges[members]->first] = rows[members].row;
  }

  /// Otherwise a group's size is all that is ever asked.
  bool lists_groups() const { return matching_.names_partners() || !matched_.empty(); }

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
  std::string method(const std::optional<kernels::TimeOptions>& time) const override {
    return time ? "radix sort, search from a directory"
                : "direct addressing for dense keys, else hashing";
  }

  BatchSizing batch_sizing(std::int64_t /*swept_rows*/) const override {
    return {limits_.least_batch(), limits_.batch_rows, limits_.batch_rows};
  }
  std::int64_t most_rows() const override { return limits_.build_rows; }

  std::unique_ptr<Index> build(const Codes& codes, Matching matching,
                               const Workers& workers) override {
    const std::size_t rows = codes.values.size();
    const int bits = partition_bits_for(rows, limits_);
    // Up to here the direct table is no larger than the hash table, or fits in cache anyway.
    if (codes.domain <= 4 * (rows + limits_.cache_partition_rows)) {
      return std::make_unique<CpuIndex<DirectTable>>(DirectTable(codes.domain, bits), bits, codes,
                                                     matching, workers);
    }
    return std::make_unique<CpuIndex<HashTable>>(HashTable(bits), bits, codes, matching, workers);
  }

  std::unique_ptr<PartnerIndex> build_listed(const Points& points, const Timeline& line,
                                             Matching matching, const Workers& workers) override {
    return cpu_partner_index(points, line, matching, limits_, workers);
  }

  std::unique_ptr<BandIndex> build_timed(const Points& points, const Timeline& line,
                                         Matching matching, const Workers& workers) override {
    return cpu_time_index(points, line, matching, limits_, workers);
  }

  Order order(const Points& points, const Timeline& line, const Workers& workers) override {
    return cpu_order(points, line, limits_, workers);
  }

  std::unique_ptr<Ranges> cross(const Vector<Row>& order, const PairSpace& space) override {
    return std::make_unique<CpuCross>(order, space);
  }
  std::unique_ptr<Triangles> triangles(const Adjacency& upward) override {
    return cpu_triangles(upward);
  }
  std::unique_ptr<Similarities> similarities(const Paths& paths) override {
    return cpu_similarities(paths);
  }

 private:
  Limits limits_;
};

}  // namespace

std::unique_ptr<Backend> cpu_backend(const Limits& limits) {
  return std::make_unique<CpuBackend>(limits);
}

}  // namespace tenon::detail
