#include "host/stream/state/processor.hpp"

#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/ops/common/assembler.hpp"

namespace tenon::detail {
namespace {

ArrayPtr as_bound(const ArrayPtr& column, const TypePtr& type) {
  const ArrayPtr plain = plain_values(column);
  const bool short_time = arrow::is_temporal(plain->type_id()) && plain->type()->byte_width() == 4;
  return as_type(short_time ? cast(plain, arrow::int32()) : plain, type);
}

}  // namespace

Processor::Processor(const StreamPlan& stream_plan, Layout layout, OnJoined on_joined,
                     StreamContext& stream_context)
    : plan(stream_plan),
      context(stream_context),
      result_layout(std::move(layout)),
      deliver(std::move(on_joined)) {}

BlockSize Processor::batch_size() const {
  const Limits& limits = context.exec.limits();
  return {std::min(plan.options.batch_rows, limits.batch_rows), limits.batch_bytes};
}

std::size_t Processor::rows_in_a_batch() const {
  return std::min(batch_size().rows, context.exec.limits().batch_rows_for(logs[0]->widest_row() +
                                                                          logs[1]->widest_row()));
}

std::shared_ptr<Staged> Processor::stage(int side, const BatchPtr& batch, ArrayPtr message_times) {
  const StreamSide& own = plan.sides[side];
  Columns rows = own.input.flatten({batch}, own.read, context.exec.limits());
  for (const auto& [column, type] : own.bound) {
    rows.arrays.push_back(
        with_error_context("column " + column_name(own.input.field(column).name()),
                           [&] { return as_bound(rows.arrays[column], type); }));
  }
  if (own.row_number != no_column) {
    rows.arrays.push_back(row_numbers(rows.rows, static_cast<std::int64_t>(tally.numbered)));
    tally.numbered += rows.rows;
  }
  if (own.message_time != no_column) {
    if (ArrayPtr times =
            plan.options.time ? as_message_times(rows.arrays[own.input.time]) : nullptr)
      message_times = std::move(times);
    rows.arrays.push_back(
        message_times ? message_times : unwrap(arrow::MakeArrayOfNull(arrow::int64(), rows.rows)));
  }
  return add_to_log(side, std::move(rows));
}

std::shared_ptr<Staged> Processor::add_to_log(int side, Columns rows) {
  auto staged = std::make_shared<Staged>(plan, side, rows);
  staged->pin = logs[side]->add(std::move(rows));
  return staged;
}

void Processor::take(const Round& round) {
  is_taking = true;
  process(round);
  is_taking = false;
  collect_logs();
}

void Processor::find_keys(const Round& round) const {
  context.workers_for(round.arrivals.size()).for_each(round.batches.size(), [&](std::size_t i) {
    round.batches[i]->find_keys();
  });
}

void Processor::collect_logs(bool always) {
  const Limits& limits = context.exec.limits();
  for (const int side : {0, 1}) {
    if (always || logs[side]->wants_collection())
      logs[side]->collect([&](const VisitPlace& visit) { for_each_place(side, visit); }, limits);
  }
}

BatchPtr Processor::assemble(const Layout& layout, std::span<const Match> matches,
                             const arrow::ArrayVector& made) const {
  const Vector<Place> places(matches.size());
  const Vector<Row> left_rows(matches.size());
  std::array<Columns, 2> rows;
  for (const int side : {0, 1}) {
    for (std::size_t i = 0; i < matches.size(); ++i) places[i] = matches[i].places[side];
    if (side == 0) std::ranges::transform(places, left_rows.begin(), &Place::row);
    rows[side] = logs[side]->gather(places);
  }
  const auto values = [&](tenon_side side, int column) -> ArrayPtr {
    if (column < no_column) return made[made_column(column)];
    return rows[side].arrays.empty() ? nullptr : rows[side].arrays[column];
  };
  return assemble_batch(layout.columns(), layout.schema(), std::ssize(matches), left_rows, values);
}

}  // namespace tenon::detail
