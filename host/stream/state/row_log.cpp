#include "host/stream/state/row_log.hpp"

#include <numeric>

#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/column/merged_dictionary.hpp"
#include "host/column/sizes.hpp"

namespace tenon::detail {

RowLog::Pin RowLog::reserve() {
  Pin pin = std::make_shared<Row>(take_number(batches_, free_batches_));
  batches_[*pin].pin = pin;
  return pin;
}

void RowLog::fill(Row batch, Columns rows) {
  constexpr std::int64_t array_overhead = 512;
  Batch& own = batches_[batch];
  std::int64_t widest = 0;
  for (const ArrayPtr& array : rows.arrays) {
    if (!array) continue;
    own.bytes += array_overhead + byte_size(*array->data(), 0, rows.rows);
    widest += detail::widest_row(*array->data());
  }
  own.rows = std::move(rows);
  bytes_ += own.bytes;
  added_bytes_ += own.bytes;
  widest_row_ = std::max(widest_row_, widest);
}

Columns RowLog::own_copy(std::span<const Place> places) const {
  Columns rows = gather(places);
  for (ArrayPtr& array : rows.arrays) {
    if (array) array = with_own_values(array);
  }
  return rows;
}

RowLog::Pin RowLog::unite(const Held& held) {
  Pin pin = reserve();
  std::vector<Place> moved;
  held([&](Place& place) {
    moved.push_back(std::exchange(place, {*pin, static_cast<Row>(moved.size())}));
  });
  fill(*pin, own_copy(moved));
  return pin;
}

/// Frees those that are dead, and groups those that are wasteful.
std::vector<std::vector<Row>> RowLog::batches_to_merge(std::span<const Row> live,
                                                       const Limits& limits) {
  const BlockSize full{limits.batch_rows, limits.batch_bytes};
  std::vector<std::vector<Row>> groups;
  BlockSize size{0, 0};
  std::size_t wasteful = 0;
  for (Row i = 0; i < batches_.size(); ++i) {
    const Batch& batch = batches_[i];
    if (batch.rows.arrays.empty() || !batch.pin.expired()) continue;
    const std::int64_t rows = live[i];
    if (rows == 0) {
      free(i);
    } else if (rows * 2 < batch.rows.rows || !BlockSize{rows * 2, batch.bytes * 2}.reaches(full)) {
      if (groups.empty() || size.reaches(full)) {
        groups.emplace_back();
        size = {0, 0};
      }
      groups.back().push_back(i);
      size = {size.rows + rows, size.bytes + batch.bytes / batch.rows.rows * rows};
      ++wasteful;
    }
  }
  // Waiting for several lets a window's oldest batches die without being copied.
  if (wasteful < 16) groups.clear();
  return groups;
}

void RowLog::collect(const Held& held, const Limits& limits) {
  std::vector<Row> live(batches_.size());
  held([&](Place& place) { ++live[place.batch]; });
  const std::vector<std::vector<Row>> groups = batches_to_merge(live, limits);

  std::vector<Row> group_of(batches_.size(), no_row);
  std::vector<Pin> merged;
  for (const std::vector<Row>& group : groups) {
    for (const Row batch : group) group_of[batch] = merged.size();
    merged.push_back(reserve());
  }
  std::vector<std::vector<Place>> moved(groups.size());
  if (!groups.empty()) {
    held([&](Place& place) {
      const Row group = group_of[place.batch];
      if (group == no_row) return;
      moved[group].push_back(
          std::exchange(place, {*merged[group], static_cast<Row>(moved[group].size())}));
    });
  }
  for (std::size_t group = 0; group < groups.size(); ++group) {
    Columns rows = own_copy(moved[group]);
    for (const Row batch : groups[group]) free(batch);
    fill(*merged[group], std::move(rows));
  }
  added_bytes_ = 0;
}

void RowLog::free(Row batch) {
  bytes_ -= std::exchange(batches_[batch], {}).bytes;
  free_batches_.push_back(batch);
}

// Each batch gives its share, and a second gather puts the shares' rows in the order asked for.
Columns RowLog::gather(std::span<const Place> places) const {
  const auto first_found = std::ranges::find_if(places, [](Place place) { return !!place; });
  if (first_found == places.end()) return {.arrays = {}, .rows = std::ssize(places)};
  const Vector<Row> picks(places.size());
  const Row first_batch = first_found->batch;
  Row others = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto [batch, row] = places[i];
    picks[i] = row;
    others |= batch == no_row ? 0 : batch ^ first_batch;
  }

  const Vector<Row> shares(others ? places.size() : 0);
  std::vector<Row> ends(others ? batches_.size() : 0);
  if (others) {
    for (const Place place : places) {
      if (place) ++ends[place.batch];
    }
    std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Row{0});
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (places[i]) shares[picks[i] = ends[places[i].batch]++] = places[i].row;
    }
  }
  const GatherMap order = GatherMap::of(picks);
  Columns rows{columns_at(*first_found).arrays, std::ssize(places)};
  for (std::size_t column = 0; column < rows.arrays.size(); ++column) {
    ArrayPtr& array = rows.arrays[column];
    if (!array) continue;
    arrow::ArrayVector parts;
    for (Row first = 0, batch = 0; batch < ends.size(); first = ends[batch++]) {
      if (ends[batch] == first) continue;
      parts.push_back(detail::gather(batches_[batch].rows.arrays[column],
                                     {shares.subspan(first, ends[batch] - first)}));
    }
    array = detail::gather(others ? flatten(parts, array->type()) : array, order);
  }
  return rows;
}

}  // namespace tenon::detail
