#include "host/cpu/ranges.hpp"

#include <algorithm>

#include "kernels/portable/search.hpp"

namespace tenon::detail {
namespace {

using kernels::Range;

/// No probe row gives more than one result row, so the pairs need no scan.
class SingleRanges final : public Ranges {
 public:
  SingleRanges(Vector<Range> ranges, std::uint64_t pairs)
      : ranges_(std::move(ranges)), pairs_(pairs) {}

  std::uint64_t pairs() const override { return pairs_; }

  Pairs expand(std::uint64_t first, std::size_t count) const override {
    // Every row is written, and only those that count move the end on: misses cost no branch.
    const Pairs all{Vector<Row>(pairs_ + 1), Vector<Row>(pairs_ + 1), pairs_ == ranges_.size()};
    std::size_t end = 0;
    for (std::size_t row = 0; row < ranges_.size(); ++row) {
      all.probe[end] = static_cast<Row>(row);
      all.build[end] = ranges_[row].first;
      end += ranges_[row].count;
    }
    return all.slice(first, count);
  }

 private:
  Vector<Range> ranges_;
  std::uint64_t pairs_;
};

class ScannedRanges final : public Ranges {
 public:
  ScannedRanges(Vector<Range> ranges, Vector<Row> grouped_rows)
      : ranges_(std::move(ranges)),
        grouped_rows_(std::move(grouped_rows)),
        starts_(ranges_.size() + 1) {
    starts_[0] = 0;
    for (std::size_t row = 0; row < ranges_.size(); ++row) {
      starts_[row + 1] = starts_[row] + ranges_[row].count;
    }
  }

  std::uint64_t pairs() const override { return starts_.back(); }

  Pairs expand(std::uint64_t first, std::size_t count) const override {
    Pairs pairs{Vector<Row>(count), Vector<Row>(count)};
    Row row = kernels::run_holding(first, ranges_.size(), [&](Row i) { return starts_[i]; });
    for (std::size_t done = 0; done < count; ++row) {
      if (row + prefetch_distance < ranges_.size()) {
        prefetch(rows_of(ranges_[row + prefetch_distance], grouped_rows_).data());
      }
      const auto partners =
          rows_of(ranges_[row], grouped_rows_).subspan(first + done - starts_[row]);
      for (const Row partner : partners.first(std::min(partners.size(), count - done))) {
        pairs.probe[done] = row;
        pairs.build[done++] = partner;
      }
    }
    return pairs;
  }

 private:
  Vector<Range> ranges_;
  Vector<Row> grouped_rows_;
  Vector<std::uint64_t> starts_;
};

}  // namespace

std::unique_ptr<Ranges> cpu_ranges(const Vector<Range>& partners, Emit emit,
                                   const Vector<Row>& grouped_rows) {
  std::uint64_t pairs = 0;
  Row longest = 0;
  for (Range& range : partners) {
    range = {range.first | -Row{range.count == 0}, kernels::emitted(emit, range.count)};
    pairs += range.count;
    longest = std::max(longest, range.count);
  }
  if (longest <= 1) return std::make_unique<SingleRanges>(partners, pairs);
  return std::make_unique<ScannedRanges>(partners, grouped_rows);
}

}  // namespace tenon::detail
