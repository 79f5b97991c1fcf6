#include "host/stream/join/joiner.hpp"

#include <arrow/builder.h>

namespace tenon::detail {
namespace {

constexpr int most_shards = 32;

/// A row that can change its join key would have to move between shards.
bool can_share_keys(const StreamPlan& plan) {
  return std::ranges::all_of(plan.sides, [](const StreamSide& side) {
    return side.primary_key.empty() || side.is_unique();
  });
}

ArrayPtr changes_of(std::span<const Match> matches) {
  arrow::StringBuilder signs;
  for (const Match& match : matches) check(signs.Append(match.leaves ? "-" : "+", 1));
  return unwrap(signs.Finish());
}

}  // namespace

Joiner::Joiner(const StreamPlan& stream_plan, Layout layout, OnJoined on_joined,
               StreamContext& stream_context)
    : Processor(stream_plan, std::move(layout), std::move(on_joined), stream_context) {
  const int count = can_share_keys(plan) ? std::min(context.workers.count(), most_shards) : 1;
  const std::size_t most_rows = 2 * batches_in_a_round * context.exec.limits().batch_rows / count;
  in_memory_.reserve(count);
  for (int i = 0; i < count; ++i)
    in_memory_.emplace_back(plan, most_rows + 1, MemoryState(plan, entries_, logs));
}

void Joiner::process(const Round& round) {
  if (can_use_index(round)) return look_up(round);
  find_keys(round);
  std::vector<Match> late;
  const std::optional<Arrival> refused = sequence(round, late);
  if (plan.late_layout)
    hand_on(*plan.late_layout, late, true,
            [&](const BatchPtr& rows, auto /*matches*/) { plan.options.late(rows); });
  run();
  if (!refused) return;
  const Staged& records = *round.batches[refused->batch];
  Side shown = plan.sides[records.side].input;
  shown.keys.push_back(shown.time);
  throw late_error("a record of " + shown.label(),
                   shown.describe_key(records.columns, refused->row));
}

std::optional<Arrival> Joiner::sequence(const Round& round, std::vector<Match>& late) {
  sequence_.round = &round;
  sequence_.first_arrival = std::exchange(tally.arrivals, tally.arrivals + round.arrivals.size());
  sequence_.turns.resize(on_disk_ ? 1 : in_memory_.size());
  for (std::vector<Turn>& turns : sequence_.turns) turns.clear();
  sequence_.horizons.clear();

  const bool is_timed = plan.is_timed();
  EventTime horizon = tally.now ? timing.horizon(*tally.now) : start_of_time;
  const auto advance_to = [&](EventTime time) {
    if (time > tally.now.value_or(start_of_time)) horizon = timing.horizon(tally.now.emplace(time));
  };
  for (Row step = 0; step < round.arrivals.size(); ++step) {
    const auto [batch, row] = round.arrivals[step];
    if (batch == no_row) {
      advance_to(round.ticks[row]);
      sequence_.horizons.push_back(horizon);
      continue;
    }
    const Staged& records = *round.batches[batch];
    bool is_taken = records.is_taken(row);
    if (is_timed && is_taken && records.has_time(row)) {
      const EventTime time = (*records.times)[row];
      if (time < horizon) {
        if (!plan.options.late && !plan.options.drop_late) return round.arrivals[step];
        late.push_back(match_of(records.side, records.place(row), {}, step));
        is_taken = false;
      } else if (!plan.surroundings.clock) {
        advance_to(time);
      }
    }
    if (is_timed) sequence_.horizons.push_back(horizon);
    if (!is_taken) continue;
    const Row hash = records.keys->hash(row);
    sequence_.turns[shard_of(hash)].push_back({step, hash, {batch, row}});
  }
  tally.late += late.size();
  return {};
}

void Joiner::finish() {
  sequence_ = {.turns = std::vector<std::vector<Turn>>(on_disk_ ? 1 : in_memory_.size()),
               .horizons = {end_of_time}};
  is_taking = true;
  run();
  is_taking = false;
}

void Joiner::run() {
  if (!on_disk_) return run(std::span(in_memory_));
  context.store.database();
  run(std::span(&*on_disk_, 1));
}

template <class State>
void Joiner::run(std::span<Shard<State>> shards) {
  std::vector<ShardRows*> rows;
  for (Shard<State>& shard : shards) {
    shard.begin(sequence_, rows.size());
    rows.push_back(&shard.rows);
  }
  const Workers& workers =
      sequence_.round ? context.workers_for(sequence_.round->arrivals.size()) : context.workers;
  for (bool is_done = false; !is_done;) {
    workers.for_each(shards.size(), [&](std::size_t i) { shards[i].run(); });
    is_done = merge_shards(rows, merged_);
    hand_on(result_layout, merged_, is_done || on_disk_, deliver);
    if (on_disk_) collect_logs();
  }
}

bool Joiner::can_use_index(const Round& round) {
  const int side = plan.sides[1].is_table;
  if (!plan.sides[side].is_unique() || plan.is_changelog() || on_disk_) return false;
  const auto is_of_table = [&](const auto& batch) { return batch->side == side; };
  if (std::ranges::any_of(round.batches, is_of_table) &&
      std::ranges::any_of(round.arrivals,
                          [&](Arrival one) { return is_of_table(round.batches[one.batch]); })) {
    index_.reset();
    run_length_ = 0;
    return false;
  }
  if (index_) return true;
  std::size_t rows = 0;
  for (const Shard<MemoryState>& shard : in_memory_) rows += shard.state.records(side);
  // Indexing a row costs about as much as a shard takes to look one up.
  const Limits& limits = context.exec.limits();
  run_length_ += round.arrivals.size();
  if (rows == 0 || run_length_ < std::max<std::size_t>(rows / 2, limits.least_batch().rows) ||
      bytes_in_memory() > limits.partition_bytes / 4 || logs[side]->bytes() > limits.string_bytes)
    return false;
  const RowLog::Pin batch =
      logs[side]->unite([&](const VisitPlace& visit) { for_each_place(side, visit); });
  collect_logs();
  index_.emplace(plan, side, batch, logs[side]->columns_at({*batch}), context.workers, limits);
  return true;
}

void Joiner::look_up(const Round& round) {
  const int side = !plan.sides[1].is_table;
  const Workers& workers = context.workers_for(round.arrivals.size());
  std::vector<Vector<Row>> partners(round.batches.size());
  workers.for_each(partners.size(), [&](std::size_t i) {
    if (round.batches[i]->side == side) partners[i] = index_->probe(*round.batches[i]);
  });
  const std::size_t length = rows_in_a_batch();
  const bool pads = plan.sides[side].is_preserved;
  const auto part = [&](std::size_t i, std::vector<Match>& matches) {
    const Row end = std::min((i + 1) * length, round.arrivals.size());
    matches.resize(end - i * length);
    std::size_t count = 0;
    for (Row step = i * length; step < end; ++step) {
      const auto [batch, row] = round.arrivals[step];
      const Staged& records = *round.batches[batch];
      const Row partner = partners[batch][row];
      matches[count] = match_of(side, records.place(row), index_->place_of(partner), step);
      count += (pads | (partner != no_row)) & !records.is_delete(row);
    }
    return std::span(matches).first(count);
  };
  tally.arrivals += round.arrivals.size();
  deliver_parts(result_layout, (round.arrivals.size() + length - 1) / length, part, workers,
                deliver);
}

void Joiner::hand_on(const Layout& layout, std::vector<Match>& matches, bool flushes,
                     const OnJoined& to) const {
  const std::size_t length = rows_in_a_batch();
  const std::size_t count = (matches.size() + (flushes ? length - 1 : 0)) / length;
  const auto part = [&](std::size_t i, std::vector<Match>& /*own*/) {
    return std::span(matches).subspan(i * length, std::min(length, matches.size() - i * length));
  };
  deliver_parts(layout, count, part, context.workers_for(matches.size()), to);
  matches.erase(matches.begin(), matches.begin() + std::min(count * length, matches.size()));
}

void Joiner::deliver_parts(const Layout& layout, std::size_t count, const Part& part,
                           const Workers& workers, const OnJoined& to) const {
  struct Assembled {
    std::vector<Match> own;
    std::span<const Match> matches;
    BatchPtr rows;
  };
  const std::size_t at_once = std::max(batches_in_a_round, workers.count());
  for (std::size_t first = 0; first < count; first += at_once) {
    std::vector<Assembled> parts(std::min(at_once, count - first));
    workers.for_each(parts.size(), [&](std::size_t i) {
      auto& [own, matches, rows] = parts[i];
      matches = part(first + i, own);
      if (!matches.empty())
        rows = assemble(layout, matches, {plan.made.empty() ? nullptr : changes_of(matches)});
    });
    for (const Assembled& one : parts) {
      if (one.rows) to(one.rows, one.matches);
    }
  }
}

void Joiner::for_each_place(int side, const VisitPlace& visit) {
  for (Shard<MemoryState>& shard : in_memory_) shard.state.for_each_place(side, visit);
}

std::int64_t Joiner::bytes_in_memory() const {
  std::int64_t bytes = bytes_of_logs() + (index_ ? index_->bytes() : 0);
  for (const Shard<MemoryState>& shard : in_memory_) bytes += shard.state.bytes();
  return bytes;
}

void Joiner::spill() {
  context.store.mirror(*this);
  in_memory_.clear();
  index_.reset();
  collect_logs(true);
  const Limits& limits = context.exec.limits();
  on_disk_.emplace(plan, limits.batch_rows,
                   DiskState(plan, entries_, logs, context.store.database(), limits));
}

void Joiner::save_changes(const TakeChanges& take) {
  context.workers.for_each(in_memory_.size(), [&](std::size_t i) {
    in_memory_[i].state.save_changes(take, context.exec.limits());
  });
}

void Joiner::save_whole(const TakeChanges& take) const {
  for (const Shard<MemoryState>& shard : in_memory_)
    shard.state.save_whole(take, context.exec.limits());
}

void Joiner::restore(const ScanEntries& scan, bool are_stored) {
  const auto has_more_to_load = [&] { return !are_stored || !on_disk_; };
  const Limits& limits = context.exec.limits();
  for (int side = 0; side < 2 && has_more_to_load(); ++side) {
    RowDecoder rows(plan.sides[side].kept_types);
    std::vector<std::uint64_t> arrivals;
    std::vector<bool> matched;
    const auto load = [&] {
      restore(side, rows.finish(), std::exchange(arrivals, {}), std::exchange(matched, {}),
              are_stored);
    };
    scan(entries_.records_of(side), [&](std::string_view /*key*/, std::string_view bytes) {
      const auto value = JoinEntries::Value::from(bytes);
      rows.add(value.row);
      arrivals.push_back(value.arrival);
      matched.push_back(value.matched);
      if (BlockSize{rows.rows(), rows.bytes()}.reaches({limits.batch_rows, limits.batch_bytes}))
        load();
      return has_more_to_load();
    });
    if (rows.rows() > 0) load();
  }
}

void Joiner::restore(int side, const arrow::ArrayVector& columns,
                     std::span<const std::uint64_t> arrivals, const std::vector<bool>& matched,
                     bool are_stored) {
  std::shared_ptr<Staged> records = add_to_log(side, plan.sides[side].as_columns(columns));
  records->find_keys();
  for (Row row = 0; row < records->size(); ++row) {
    const auto put_in = [&](auto& shard) {
      shard.restore(*records, row, arrivals[row], matched[row], are_stored);
    };
    on_disk_ ? put_in(*on_disk_) : put_in(in_memory_[shard_of(records->keys->hash(row))]);
  }
  if (on_disk_) on_disk_->state.settle();
  records = nullptr;
  collect_logs();
  context.store.spill_what_is_over();
}

}  // namespace tenon::detail
