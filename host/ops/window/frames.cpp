// The values of window calls, for rows that are all in memory.
#include <cmath>
#include <numeric>

#include "host/column/convert.hpp"
#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/ops/aggregate/group_table.hpp"
#include "host/ops/aggregate/segment_tree.hpp"
#include "host/ops/expr/casts.hpp"
#include "host/ops/expr/decimals.hpp"
#include "host/ops/window/window.hpp"

namespace tenon::detail::expr {
namespace {

/// Runs of sorted rows that are equal in some columns.
class Runs {
 public:
  Runs(const BatchPtr& rows, const Exprs& columns) {
    arrow::ArrayVector keys;
    for (const Expr& one : columns) keys.push_back(evaluate(one, rows));
    GroupTable::Numbered numbered = GroupTable().number(keys, rows->num_rows());
    numbers = numbered.groups;
    starts_ = std::move(numbered.firsts);
    starts_.push_back(numbers.size());
  }

  RowRange around(Row row) const { return {starts_[numbers[row]], starts_[numbers[row] + 1]}; }

  Vector<Row> numbers;

 private:
  std::vector<Row> starts_;
};

/// A long double holds every `int64` and double. NaN comes after the numbers.
std::vector<long double> frame_values(const arrow::ArrayData& array, bool descending) {
  std::vector<long double> values(array.length);
  const std::uint8_t* const stored = fixed_values(array);
  for (std::size_t row = 0; row < values.size(); ++row) {
    long double& value = values[row];
    switch (array.type->id()) {
      case arrow::Type::DOUBLE: value = value_at<double>(stored, row); break;
      case arrow::Type::DECIMAL128: value = value_at<Int128>(stored, row); break;
      case arrow::Type::DATE32: value = value_at<std::int32_t>(stored, row); break;
      default: value = value_at<std::int64_t>(stored, row);
    }
    if (std::isnan(value)) value = HUGE_VALL;
    if (descending) value = -value;
  }
  return values;
}

class SortedRows {
 public:
  SortedRows(BatchPtr sorted, const Over& over, const Exprs& peer_columns)
      : rows_(std::move(sorted)),
        over_(over),
        groups_(rows_, over.keys),
        peers_(rows_, peer_columns) {}

  ArrayPtr values_of(const WindowCall& call) const {
    const std::string& function = call.measure.function;
    if (function == "row_number") return each([&](Row row) { return row - start(row) + 1; });
    if (function == "rank")
      return each([&](Row row) { return peers_.around(row).first - start(row) + 1; });
    if (function == "dense_rank")
      return each([&](Row row) { return peers_.numbers[row] - peers_.numbers[start(row)] + 1; });
    if (function == "ntile") return each([&](Row row) { return tile_of(row, call.number); });
    const std::vector<RowRange> frames = frames_of(call.frame);
    if (function == "count_all")
      return each([&](Row row) { return frames[row].second - frames[row].first; });
    return function == "nth_value" ? nth_values(call, frames) : measured(call.measure, frames);
  }

 private:
  Row size() const { return static_cast<Row>(rows_->num_rows()); }
  Row start(Row row) const { return groups_.around(row).first; }

  template <class Value>
  ArrayPtr each(Value value) const {
    const Vector<std::int64_t> values(size());
    for (Row row = 0; row < size(); ++row) values[row] = value(row);
    return std::make_shared<arrow::Int64Array>(size(), values.buffer());
  }

  /// The first tiles have one row more.
  std::int64_t tile_of(Row row, std::int64_t tiles) const {
    const auto [first, end] = groups_.around(row);
    const std::int64_t length = (end - first) / tiles;
    const std::int64_t longer = (end - first) % tiles;
    const std::int64_t place = row - first;
    return 1 + (place < longer * (length + 1) ? place / (length + 1) : (place - longer) / length);
  }

  std::vector<RowRange> frames_of(const Frame& frame) const {
    std::vector<RowRange> frames(size());
    for (Row row = 0; row < size(); ++row) {
      const RowRange group = groups_.around(row);
      const auto moved = [&](std::int64_t offset) {
        return static_cast<Row>(std::clamp<std::int64_t>(row + offset, group.first, group.second));
      };
      const auto& [before, after] = frame.offsets;
      frames[row] = group;
      if (before) frames[row].first = frame.counts_rows ? moved(*before) : peers_.around(row).first;
      if (after)
        frames[row].second = frame.counts_rows ? moved(*after + 1) : peers_.around(row).second;
    }
    if (!frame.values.empty()) reach_values(frame, frames);
    for (auto& [first, end] : frames) end = std::max(first, end);
    return frames;
  }

  /// A row whose value is null keeps its peers.
  void reach_values(const Frame& frame, std::vector<RowRange>& frames) const {
    const SortKey& order = over_.order[0];
    const ArrayPtr own = evaluate(frame.values[0], rows_);
    std::array<std::vector<long double>, 3> values;
    for (const int i : {0, 1, 2})
      values[i] = frame_values(*evaluate(frame.values[i], rows_)->data(), order.descending);
    for (Row row = 0; row < size(); ++row) {
      if (own->IsNull(row)) continue;
      auto [first, end] = groups_.around(row);
      if (own->IsNull(first)) first = peers_.around(first).second;
      if (own->IsNull(end - 1)) end = peers_.around(end - 1).first;
      const long double* const all = values[0].data();
      if (frame.offsets[0])
        frames[row].first = std::lower_bound(all + first, all + end, values[1][row]) - all;
      if (frame.offsets[1])
        frames[row].second = std::upper_bound(all + first, all + end, values[2][row]) - all;
    }
  }

  static ArrayPtr picked(const ArrayPtr& values, std::span<const Row> rows) {
    return as_type(gather(flatten({values}, values->type()), GatherMap::of(rows)), values->type());
  }

  ArrayPtr nth_values(const WindowCall& call, const std::vector<RowRange>& frames) const {
    std::vector<Row> picks;
    picks.reserve(frames.size());
    for (const auto& [first, end] : frames) {
      const std::int64_t place = call.number == 0 ? std::int64_t{end} - 1 : first + call.number - 1;
      picks.push_back(place >= first && place < end ? static_cast<Row>(place) : no_row);
    }
    return picked(evaluate(call.measure.operand, rows_), picks);
  }

  ArrayPtr measured(const Measure& measure, const std::vector<RowRange>& frames) const {
    std::vector<RowRange> distinct;
    std::vector<Row> picks(size());
    Row longest = 0;
    bool are_groups = true;
    for (Row row = 0; row < size(); ++row) {
      if (distinct.empty() || distinct.back() != frames[row]) distinct.push_back(frames[row]);
      picks[row] = distinct.size() - 1;
      longest = std::max(longest, frames[row].second - frames[row].first);
      are_groups &= frames[row] == groups_.around(row);
    }
    if (are_groups)
      return picked(summarised(*rows_, picks, distinct.size(), {measure})->column(0), picks);
    std::vector<Row> own(size());
    std::iota(own.begin(), own.end(), 0);
    const SegmentTree tree(summarised(*rows_, own, size(), {measure}), merging({measure}), longest);
    return picked(tree.over(distinct)->column(0), picks);
  }

  BatchPtr rows_;
  const Over& over_;
  Runs groups_;
  Runs peers_;
};

}  // namespace

// Groups need no order among themselves, so their numbers stand for their keys.
BatchPtr with_window_values(const BatchPtr& rows, const Over& over) {
  const Expr group = column("_owner", arrow::uint32());
  const auto numbers = std::make_shared<arrow::UInt32Array>(rows->num_rows(),
                                                            Runs(rows, over.keys).numbers.buffer());
  std::vector<SortKey> order = over.order;
  if (!over.keys.empty()) order.insert(order.begin(), {group});
  BatchPtr sorted =
      order.empty() ? rows
                    : take_rows(*rows, sort_order(with_column(*rows, group->name, numbers), order));
  Exprs peer_columns = over.keys;
  for (const SortKey& key : over.order) peer_columns.push_back(key.column);
  const SortedRows windows(sorted, over, peer_columns);
  for (const WindowCall& call : over.calls)
    sorted = with_column(*sorted, call.measure.column->name, windows.values_of(call));
  return sorted;
}

}  // namespace tenon::detail::expr
