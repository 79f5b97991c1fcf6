#include "host/sql/streaming/windows.hpp"

#include <cmath>

#include "host/column/sizes.hpp"
#include "host/keys/points.hpp"
#include "host/ops/aggregate/segment_tree.hpp"
#include "host/ops/sort/sort.hpp"
#include "host/sql/plan/steps.hpp"
#include "host/stream/state/keys.hpp"

namespace tenon::detail::sql {
namespace {

using kernels::Int128;

std::int64_t saturated(Int128 ticks) {
  return static_cast<std::int64_t>(std::clamp<Int128>(
      ticks, std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()));
}

template <class Value>
ArrayPtr array_of(const std::vector<Value>& values) {
  return std::make_shared<typename arrow::CTypeTraits<Value>::ArrayType>(
      values.size(), arrow::Buffer::FromVector(values));
}

template <class Value>
std::span<const Value> values_in(const arrow::RecordBatch& rows, const Expr& column) {
  return rows.GetColumnByName(column->name)->data()->GetSpan<Value>(1, rows.num_rows());
}

BatchPtr sorted_by(const BatchPtr& rows, const Exprs& columns) {
  std::vector<SortKey> keys;
  for (const Expr& one : columns) keys.push_back({one});
  return take_rows(*rows, sort_order(rows, keys));
}

template <class Test>
BatchPtr rows_where(const BatchPtr& rows, const Expr& ticks, Test test) {
  std::vector<Row> picks;
  for (Row row = 0; const std::int64_t time : values_in<std::int64_t>(*rows, ticks)) {
    if (test(time)) picks.push_back(row);
    ++row;
  }
  return take_rows(*rows, picks);
}

}  // namespace

Windows::Windows(const Aggregate& aggregate, const std::vector<Distance>& slack)
    : aggregate_(aggregate) {
  keys_.push_back(window_.ticks);
  const kernels::TimeUnit unit = unit_of({window_.start->type});
  const auto ticks_in = [&](const Distance& distance) {
    return kernels::TimeOptions::band(distance, distance).match(unit, false).after;
  };
  length_ = saturated(ticks_in(window_.length));
  require_call(length_ * static_cast<long double>(std::max<std::int64_t>(unit.nanoseconds, 1)) ==
                   window_.length.amount,
               "the window is no whole number of the ticks of " + window_.start->type->ToString());
  for (const Distance& part : slack) slack_ = saturated(slack_ + ticks_in(part));
  schema_ = grouped_schema(keys_, aggregate.measures);
  partials_ = {unwrap(arrow::RecordBatch::MakeEmpty(schema_))};
}

void Windows::start(StreamContext& context) {
  store_ = &context.store;
  stored_.emplace(schema_, static_cast<int>(aggregate_.keys.size()), window_.slides, context.store,
                  context.store.add(*this), context.exec.limits());
}

std::int64_t Windows::last_tick(std::int64_t time) const {
  const Int128 passed = (Int128{time % length_} + length_) % length_;
  const Int128 last = window_.slides ? time : time - passed + length_ - 1;
  if (saturated(last + 1) != last + 1 || saturated(last - length_) != last - length_)
    throw Error(ErrorKind::bad_data,
                "the window of the time " + std::to_string(time) + " does not fit in 64 bits");
  return static_cast<std::int64_t>(last);
}

void Windows::take(const BatchPtr& rows, const OnRows& deliver, const OnRows& late) {
  const int place = rows->schema()->GetFieldIndex(window_.ticks->name);
  const arrow::Int64Array times(rows->column_data(place));
  std::vector<Row> in_time;
  std::vector<Row> too_late;
  std::vector<std::int64_t> ends;
  for (Row row = 0; row < times.length(); ++row) {
    if (times.IsNull(row) || last_tick(times.Value(row)) < open_from_) {
      too_late.push_back(row);
      continue;
    }
    in_time.push_back(row);
    first_waiting_ = std::min(first_waiting_, ends.emplace_back(last_tick(times.Value(row))));
    last_waiting_ = std::max(last_waiting_, ends.back());
    open_from_ = std::max(open_from_, saturated(Int128{times.Value(row)} - slack_));
  }
  if (!too_late.empty()) late(take_rows(*rows, too_late));
  const BatchPtr slotted = unwrap(
      take_rows(*rows, in_time)->SetColumn(place, rows->schema()->field(place), array_of(ends)));
  partials_.push_back(summarised({slotted}, keys_, aggregate_.measures));
  constexpr std::size_t most_parts = 64;
  if (first_waiting_ < open_from_) {
    give_closed(deliver);
  } else if (partials_.size() > most_parts) {
    partials_ = {merged(partials_)};
  }
}

void Windows::finish(const OnRows& deliver) {
  if (first_waiting_ == latest) return;
  open_from_ = std::max(open_from_, last_waiting_ + 1);
  give_closed(deliver);
}

BatchPtr Windows::merged(const Batches& partials) const {
  return summarised(partials, keys_, merging(aggregate_.measures));
}

void Windows::give_closed(const OnRows& deliver) {
  stored_->empty() ? give_from_memory(deliver) : give_from_disk(deliver);
  given_until_ = open_from_;
}

std::int64_t Windows::first_needed_tick() const {
  return saturated(Int128{open_from_} - (window_.slides ? length_ : 0));
}

void Windows::give_from_memory(const OnRows& deliver) {
  const BatchPtr all = merged(partials_);
  const BatchPtr closed =
      rows_where(all, window_.ticks, [&](std::int64_t end) { return end < open_from_; });
  first_waiting_ = latest;
  partials_ = {rows_where(all, window_.ticks, [&, from = first_needed_tick()](std::int64_t end) {
    if (end >= open_from_) first_waiting_ = std::min(first_waiting_, end);
    return end >= from;
  })};
  deliver(as_result(window_.slides ? slid(sorted_by(closed, keys_), given_until_) : closed));
}

void Windows::give_from_disk(const OnRows& deliver) {
  spill();
  stored_->read(given_until_, open_from_, [&](const StoredPartials::Piece& piece) {
    if (!window_.slides) return deliver(as_result(merged({piece.rows})));
    Batches windows;
    stored_->read_groups(piece, length_, [&](const BatchPtr& groups) {
      windows.push_back(slid(merged({groups}), piece.first_tick));
    });
    deliver(as_result(concatenate(windows)));
  });
  stored_->erase_before(first_needed_tick());
  first_waiting_ = stored_->first_from(open_from_).value_or(latest);
}

/// `partials` are in order of key and time. Gives the windows that end at those not before `from`.
BatchPtr Windows::slid(const BatchPtr& partials, std::int64_t from) const {
  arrow::ArrayVector columns = {as_array(arrow::Datum(true), partials->num_rows())};
  arrow::DataTypeVector types = {arrow::boolean()};
  for (const Expr& key : aggregate_.keys)
    types.push_back(columns.emplace_back(partials->GetColumnByName(key->name))->type());
  const RecordKeys groups(columns, types, {.nulls_equal = true});
  const auto times = values_in<std::int64_t>(*partials, window_.ticks);
  std::vector<Row> ends;
  std::vector<RowRange> ranges;
  Row longest = 0;
  for (Row first = 0, row = 0; row < times.size(); ++row) {
    while (groups[first] != groups[row] || times[first] < times[row] - length_) ++first;
    if (times[row] < from) continue;
    ends.push_back(row);
    ranges.emplace_back(first, row + 1);
    longest = std::max(longest, row + 1 - first);
  }
  BatchPtr windows = take_rows(*select_columns(*partials, grouped_schema(keys_, {})), ends);
  const BatchPtr measured =
      SegmentTree(partials, merging(aggregate_.measures), longest).over(ranges);
  for (int i = 0; i < measured->num_columns(); ++i)
    windows = with_column(*windows, measured->column_name(i), measured->column(i));
  return windows;
}

BatchPtr Windows::as_result(const BatchPtr& windows) const {
  Exprs order = aggregate_.keys;
  order.insert(order.begin(), window_.ticks);
  const BatchPtr rows = sorted_by(windows, order);
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> ends;
  for (const std::int64_t last : values_in<std::int64_t>(*rows, window_.ticks))
    starts.push_back(ends.emplace_back(window_.slides ? last : last + 1) - length_);
  const BatchPtr started =
      with_column(*rows, window_.start->name, cast(array_of(starts), window_.start->type));
  return with_column(*started, window_.end->name, cast(array_of(ends), window_.end->type));
}

ArrayPtr Windows::last_ticks(const arrow::RecordBatch& given) const {
  return cast(given.GetColumnByName(window_.ticks->name), window_.start->type);
}

// Merging and closing take room for two more copies.
std::int64_t Windows::bytes_in_memory() const {
  std::int64_t bytes = 0;
  for (const BatchPtr& part : partials_) bytes += part->num_rows() > 0 ? 3 * byte_size(*part) : 0;
  return bytes;
}

void Windows::spill() {
  stored_->add(merged(std::exchange(partials_, {unwrap(arrow::RecordBatch::MakeEmpty(schema_))})));
}

BatchPtr Windows::save(arrow::KeyValueMetadata& marks) {
  if (!store_->is_small(bytes_in_memory())) partials_ = {merged(partials_)};
  if (!store_->is_small(bytes_in_memory())) spill();
  marks.Append("open from", std::to_string(open_from_));
  if (!stored_->empty()) {
    marks.Append("last tick", std::to_string(last_waiting_));
    marks.Append("added", std::to_string(stored_->counts.added));
    marks.Append("erased", std::to_string(stored_->counts.erased));
  }
  return select_columns(*concatenate(partials_), schema_);
}

// Every closed window has been given by the time of a checkpoint.
void Windows::restore(const BatchPtr& partials, const arrow::KeyValueMetadata& marks) {
  given_until_ = open_from_ = std::stoll(unwrap(marks.Get("open from")));
  partials_ = {select_columns(*partials, schema_)};
  if (marks.Contains("added")) {
    stored_->counts = {std::stoull(unwrap(marks.Get("added"))),
                       std::stoull(unwrap(marks.Get("erased")))};
    first_waiting_ = stored_->first_from(open_from_).value_or(latest);
    last_waiting_ = std::stoll(unwrap(marks.Get("last tick")));
  }
  for (const std::int64_t end : values_in<std::int64_t>(*partials_[0], window_.ticks)) {
    if (end >= open_from_) first_waiting_ = std::min(first_waiting_, end);
    last_waiting_ = std::max(last_waiting_, end);
  }
}

}  // namespace tenon::detail::sql
