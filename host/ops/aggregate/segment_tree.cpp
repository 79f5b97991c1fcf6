#include "host/ops/aggregate/segment_tree.hpp"

#include <bit>

namespace tenon::detail::expr {

SegmentTree::SegmentTree(const BatchPtr& leaves, std::vector<Measure> measures, Row longest)
    : measures_(std::move(measures)) {
  Batches levels = {select_columns(*leaves, grouped_schema({}, measures_))};
  for (; longest > 1; longest /= 2) {
    std::vector<Row> parents(levels.back()->num_rows());
    for (Row i = 0; i < parents.size(); ++i) parents[i] = i / 2;
    starts_.push_back(starts_.back() + parents.size());
    levels.push_back(summarised(*levels.back(), parents, (parents.size() + 1) / 2, measures_));
  }
  nodes_ = concatenate(levels);
}

BatchPtr SegmentTree::over(std::span<const RowRange> ranges) const {
  constexpr std::size_t most_at_once = 1 << 12;  // so that their nodes stay in cache
  if (ranges.size() > most_at_once) {
    Batches parts;
    for (std::size_t first = 0; first < ranges.size(); first += most_at_once)
      parts.push_back(over(ranges.subspan(first, std::min(most_at_once, ranges.size() - first))));
    return select_columns(*concatenate(parts), parts[0]->schema());
  }
  std::vector<Row> picks;
  std::vector<Row> owners;
  for (Row owner = 0; auto [first, end] : ranges) {
    // From left to right, for the sake of last values.
    while (first < end) {
      const int level = std::min<int>(std::countr_zero(first), std::bit_width(end - first) - 1);
      picks.push_back(starts_[level] + (first >> level));
      first += Row{1} << level;
    }
    owners.resize(picks.size(), owner++);
  }
  return summarised(*take_rows(*nodes_, picks), owners, ranges.size(), measures_);
}

}  // namespace tenon::detail::expr
