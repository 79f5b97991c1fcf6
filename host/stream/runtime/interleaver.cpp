#include "host/stream/runtime/interleaver.hpp"

#include <arrow/scalar.h>

#include "host/column/gather.hpp"
#include "host/column/text.hpp"
#include "host/column/type_family.hpp"

namespace tenon::detail {
namespace {

/// As the finest of `types` would show it.
std::string shown_time(EventTime time, kernels::TimeUnit unit, const arrow::DataTypeVector& types) {
  const auto word = static_cast<std::uint64_t>(time);
  const auto is_finest = [&](const TypePtr& type) {
    return type->id() != arrow::Type::NA && nanoseconds_per_tick(*type) == unit.nanoseconds;
  };
  const auto finest = std::ranges::find_if(types, is_finest);
  const auto scalar = unit.floating ? arrow::MakeScalar(kernels::ordered_value(word))
                      : finest != types.end()
                          ? unwrap(arrow::MakeScalar(*finest, static_cast<std::int64_t>(word)))
                      : time < 0 ? arrow::MakeScalar(static_cast<std::int64_t>(word))
                                 : arrow::MakeScalar(word);
  return to_text(unwrap(arrow::MakeArrayFromScalar(*scalar, 1)))->GetString(0);
}

}  // namespace

Interleaver::Interleaver(JoinTree& joins, const std::vector<Positions>& saved,
                         OnUndecodable on_undecodable, StreamContext& context)
    : joins_(joins), on_undecodable_(std::move(on_undecodable)), context_(context) {
  const auto source_of = [](const JoinTree::Leaf& leaf) { return leaf.plan().input.source; };
  for (const JoinTree::Leaf& leaf : joins.inputs()) {
    const Side& input = leaf.plan().input;
    if (std::ranges::count(joins.inputs(), input.source, source_of) > 1) input.hold(context.exec);
    if (input.time == no_column) continue;
    time_types_.push_back(plain_type(input.field(input.time).type()));
    unit_ = leaf.join->plan->unit;  // the joins of a query share one
  }
  for (int i = static_cast<int>(joins.inputs().size()); i-- > 0;) {
    const JoinTree::Leaf& leaf = joins.inputs()[i];
    const BlockSize most = leaf.join->processor->batch_size();
    const Positions positions =
        leaf.records->start(*source_of(leaf), {leaf.plan().read, most.rows, most.bytes},
                            saved.empty() ? Positions{} : saved[i], context.workers);
    add_cursors(i, positions);
    if (const Extent extent = source_of(leaf)->extent({}); extent.whole)
      context.exec.profile().expect_to_read(
          std::max<std::int64_t>(extent.rows - positions[0].offset, 0));
  }
}

void Interleaver::add_cursors(int input, const Positions& positions) {
  for (const Position& position : positions) {
    const auto partition = static_cast<int>(std::ranges::count(cursors_, input, &Cursor::input));
    cursors_.insert(std::ranges::upper_bound(cursors_, input, std::greater{}, &Cursor::input),
                    {input, partition, position});
  }
}

bool Interleaver::refill(Cursor& cursor) {
  const JoinTree::Leaf& leaf = joins_.inputs()[cursor.input];
  const Side& input = leaf.plan().input;
  auto timer = context_.exec.time(input.reading());
  Fetched fetched = leaf.records->fetch(cursor.partition);
  const Fetched::Kind kind = fetched.kind;
  cursor.ended = kind == Fetched::Kind::ended;
  if (kind == Fetched::Kind::undecodable) {
    cursor.undecodable = std::move(fetched);
  } else if (kind == Fetched::Kind::records) {
    timer.add_rows(fetched.rows->num_rows());
    cursor.records = leaf.join->processor->stage(leaf.side, fetched.rows, fetched.message_times);
    cursor.after = std::move(fetched.positions);
    cursor.row = 0;
    cursor.batch = no_row;
    cursor.find_time();
  }
  return kind != Fetched::Kind::undecodable && kind != Fetched::Kind::lagging;
}

std::vector<Interleaver::Cursor*> Interleaver::ready_cursors() {
  std::vector<Cursor*> ready;
  bool waits = false;
  for (Cursor& cursor : cursors_) {
    if (!cursor.records && !cursor.ended) waits |= !refill(cursor);
    if (cursor.records) ready.push_back(&cursor);
  }
  return waits ? std::vector<Cursor*>() : ready;
}

Interleaver::Outcome Interleaver::step() {
  for (int i = 0; const JoinTree::Leaf& leaf : joins_.inputs())
    add_cursors(i++, leaf.records->added());
  // A pipe may keep the next batch waiting, and the rows so far should not wait with it.
  const bool may_block = std::ranges::any_of(
      joins_.inputs(), [](const JoinTree::Leaf& leaf) { return !leaf.records->end_of(0); });
  for (int batches = 0; batches < (may_block ? 1 : batches_in_a_round); ++batches) {
    const std::vector<Cursor*> ready = ready_cursors();
    if (ready.empty()) break;
    take_in_order(ready);
  }
  taken_ = round_.arrivals.size();
  if (taken_ > 0) context_.exec.timed("join", taken_, [&] { joins_.take(round_); });
  round_.batches.clear();
  round_.arrivals.clear();

  bool has_worked = taken_ > 0;
  for (Cursor& cursor : cursors_) {
    cursor.batch = no_row;
    if (!cursor.undecodable) continue;
    on_undecodable_(*cursor.undecodable);
    cursor.position = std::exchange(cursor.undecodable, {})->positions[0];
    has_worked = true;
  }
  if (taken_ > 0) context_.exec.profile().count_read(taken_);
  if (has_worked) return Outcome::worked;
  return std::ranges::all_of(cursors_, &Cursor::ended) ? Outcome::ended : Outcome::waits;
}

void Interleaver::take_all(Cursor& cursor) {
  const Row count = cursor.records->size() - cursor.row;
  round_.arrivals.resize(round_.arrivals.size() + count);
  for (Arrival next{cursor.batch, std::exchange(cursor.row, cursor.records->size())};
       Arrival & arrival : std::span(round_.arrivals).last(count))
    arrival = {next.batch, next.row++};
}

// Each pass takes a run: the records that come before the runner-up's next.
void Interleaver::merge_by_time(std::span<Cursor* const> ready) {
  for (;;) {
    Cursor* next = ready[0];
    EventTime last = end_of_time;
    for (Cursor* other : ready.subspan(1)) {
      const bool is_earlier = other->time < next->time;
      last = is_earlier ? next->time - 1 : std::min(last, other->time);
      next = is_earlier ? other : next;
    }
    do {
      latest_ = std::max(latest_, next->time);
      round_.arrivals.push_back({next->batch, next->row});
      if (++next->row == next->records->size()) return;
      next->find_time();
    } while (next->time <= last);
  }
}

void Interleaver::take_in_order(std::span<Cursor* const> ready) {
  std::vector<Row> first_rows;
  for (Cursor* cursor : ready) {
    first_rows.push_back(cursor->row);
    if (cursor->batch != no_row) continue;
    cursor->batch = round_.batches.size();
    round_.batches.push_back(cursor->records);
  }
  ready[0]->records->times ? merge_by_time(ready) : take_all(*ready[0]);
  for (std::size_t i = 0; i < ready.size(); ++i) {
    Cursor& cursor = *ready[i];
    cursor.position.offset += cursor.row - first_rows[i];
    if (!cursor.after.empty() && cursor.row > 0) cursor.position = cursor.after[cursor.row - 1];
    if (cursor.row == cursor.records->size()) cursor.records = nullptr;
  }
}

std::vector<Positions> Interleaver::positions() const {
  std::vector<Positions> all(joins_.inputs().size());
  for (const Cursor& cursor : cursors_) all[cursor.input].push_back(cursor.position);
  return all;
}

void Interleaver::report(StreamReport& report) const {
  const std::vector<Positions> all = positions();
  for (std::size_t i = 0; i < all.size(); ++i) {
    const JoinTree::Leaf& leaf = joins_.inputs()[i];
    for (int number = 0; const Position& position : all[i]) {
      std::optional<std::int64_t> lag = leaf.records->end_of(number);
      if (lag) lag = std::max<std::int64_t>(*lag - position.offset, 0);
      report.partitions.push_back(
          {leaf.plan().input.source->name(), number++, position.offset, lag});
    }
  }
  if (latest_ != start_of_time) report.stream_time = shown_time(latest_, unit_, time_types_);
}

}  // namespace tenon::detail
