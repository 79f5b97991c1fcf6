// The rules of every kind of stream join, for one share of the keys.
//
// `State` has each key's records of each side, by rank, in memory or on disk. Where the plan
// `has_queue`, it also gives a side's records oldest first. For a table, `release_row` finds a
// primary key's record. A `Key` stays valid until `settle`, which ends each `run`.
#pragma once

#include "host/stream/join/sequence.hpp"

namespace tenon::detail {

template <class State>
class alignas(64) Shard {
 public:
  using Key = typename State::Key;
  using Record = typename State::Record;

  /// It pauses once `most_rows` wait to be merged.
  Shard(const StreamPlan& plan, std::size_t most_rows, State own_state)
      : state(std::move(own_state)), plan_(plan), most_rows_(most_rows) {}

  /// The sequence must outlive the last `run` on it.
  void begin(const Sequence& sequence, std::size_t index) {
    sequence_ = &sequence;
    turns_ = sequence.turns[index];
    closed_step_ = 0;
    rows.reached = {.step = 0};
  }

  /// Goes on until the round ends, or it must pause.
  void run() {
    if (rows.reached.step != no_row && take_turns()) rows.reached = {};
    state.settle();
  }

  void restore(const Staged& records, Row row, std::uint64_t arrival, bool matched,
               [[maybe_unused]] bool is_stored) {
    if (!is_worth_holding(records, row)) return;
    Record record = state.record_of(records, row, rank_of(records, row, arrival));
    record.matched = matched;
    if constexpr (requires { record.is_stored; }) record.is_stored = is_stored;
    state.hold(records, row, record);
  }

  State state;
  ShardRows rows;

 private:
  /// A closed record is in no window, and nothing can match it. So closing may lag behind the
  /// turns, and each of the two loops keeps the branch predictor to itself for a while.
  bool take_turns() {
    while (!turns_.empty()) {
      if (is_timed_ && !close_through(turns_[0].step)) return false;
      if (rows.matches.size() >= most_rows_ || state.has_loaded_enough()) {
        rows.reached = {turns_[0].step, Moment::own_record};
        return false;
      }
      std::size_t left = std::min(turns_.size(), State::turns_at_once);
      state.prefetch_for(turns_.first(left), *sequence_->round);
      for (; left > 0 && rows.matches.size() < most_rows_; --left, turns_ = turns_.subspan(1)) {
        step_ = turns_[0].step;
        take(*sequence_->round->batches[turns_[0].arrival.batch], turns_[0].arrival.row);
      }
    }
    if (!sequence_->horizons.empty() && !close_through(sequence_->horizons.size() - 1))
      return false;
    if (!sequence_->round) state.requeue();
    return true;
  }

  void take(const Staged& records, Row row) {
    const int side = records.side;
    if (is_timed_ && !records.has_time(row)) return pad(side, records.place(row));
    if (!is_timed_ && (plan_.sides[side].is_table || is_changelog_)) return change(records, row);
    if (!is_timed_ && plan_.sides[1 - side].is_table)
      return pair_or_pad(side, records.place(row), state.key_of(records, row));
    if (!is_worth_holding(records, row)) return;
    Record own = state.record_of(records, row, rank_of(records, row, arrival()));
    is_versioned_ ? state.hold(records, row, own) : match(records, row, own);
  }

  /// For two streams.
  void match(const Staged& records, Row row, Record& own) {
    const int side = records.side;
    const int other = 1 - side;
    state.for_each(own.key, other, timing_.partners_of(side, own.time), [&](const Record& partner) {
      own.matched = true;
      if (plan_.sides[other].is_preserved && !partner.matched) state.mark_matched(other, partner);
      emit(side, own.place, state.place_of(other, partner));
      return true;
    });
    // A window may end before its own record's time.
    if (!is_timed_ || !timing_.is_closed(side, own.time, sequence_->horizons[step_]))
      return state.hold(records, row, own);
    if (!own.matched) pad(side, own.place);
  }

  /// Rows leave before any enter. A partner's padded row leaves with its key's first record of this
  /// side, and comes back after the last.
  void change(const Staged& records, Row row) {
    const int side = records.side;
    const std::optional<Record> old = state.release_row(records, row);
    std::optional<Record> added;
    if (!records.is_delete(row) && is_worth_holding(records, row))
      added = state.record_of(records, row, {0, arrival()});
    if (is_changelog_) {
      const bool keeps_key = old && added && old->key == added->key;
      if (old) pair_or_pad(side, state.place_of(side, *old), old->key, true);
      if (added && !keeps_key) pad_partners(side, added->key, true);
      if (old && !keeps_key) pad_partners(side, old->key, false);
      if (added) pair_or_pad(side, added->place, added->key);
    }
    if (added) state.hold(records, row, *added);
  }

  /// Closes, step by step, what stream time has passed. False if it pauses.
  bool close_through(Row step) {
    const std::vector<EventTime>& horizons = sequence_->horizons;
    // Which step closes a record matters only to the order of its row.
    if (!closes_with_rows_ || side_to_close(horizons[step]) < 0) closed_step_ = step;
    for (;; ++closed_step_) {
      for (int side = 0; (side = side_to_close(horizons[closed_step_])) >= 0;) {
        const Moment moment{closed_step_, side, state.first_due(side)};
        if (rows.closings.size() >= most_rows_ || state.has_loaded_enough()) {
          rows.reached = moment;
          return false;
        }
        const Record record = state.pop_due(side);
        is_versioned_ ? close_as_of(moment, record) : close_window(moment, record);
      }
      if (closed_step_ == step) return true;
    }
  }

  int side_to_close(EventTime horizon) {
    for (const int side : {0, 1}) {
      // At the end only what has a row to give is closed. A later run may go on with the rest.
      const bool is_due =
          sequence_->round
              ? state.has_due(side) && timing_.is_closed(side, state.first_due(side).first, horizon)
              : (is_versioned_ ? side == 0 : plan_.sides[side].is_preserved) &&
                    plan_.has_queue(side) && state.has_due(side);
      if (is_due) return side;
    }
    return -1;
  }

  /// What is padded is dropped, so that it can never also be matched.
  void close_window(const Moment& moment, const Record& record) {
    const int side = moment.phase;
    if (!sequence_->round && record.matched) return state.pass_over(side, record);
    if (!record.matched && plan_.sides[side].is_preserved)
      rows.closings.push_back(
          {moment, match_of(side, state.place_of(side, record), {}, moment.step)});
    state.release(side, record);
  }

  /// A stream record is answered once its version must have come. By then the records that are
  /// still to be answered are later than each closed version, so that replaces the one before it.
  void close_as_of(const Moment& moment, const Record& record) {
    if (moment.phase == 1) {
      if (const auto before = state.last_before(record.key, 1, record.rank()))
        state.release(1, *before);
      if (record.is_delete) state.release(1, record);
      return;
    }
    const auto version = state.last_before(record.key, 1, {record.time + 1, 0});
    const Place partner = version && !version->is_delete ? state.place_of(1, *version) : Place{};
    if (partner || plan_.sides[0].is_preserved)
      rows.closings.push_back(
          {moment, match_of(0, state.place_of(0, record), partner, moment.step)});
    state.release(0, record);
  }

  void pair_or_pad(int side, Place own, const Key& key, bool leaves = false) {
    const std::size_t before = rows.matches.size();
    state.for_each(key, 1 - side, {}, [&](const Record& partner) {
      emit(side, own, state.place_of(1 - side, partner), leaves);
      return true;
    });
    if (rows.matches.size() == before) pad(side, own, leaves);
  }

  /// Unless the key has a record of `side`.
  void pad_partners(int side, const Key& key, bool leaves) {
    bool is_padded = plan_.sides[1 - side].is_preserved;
    if (is_padded) state.for_each(key, side, {}, [&](const Record&) { return is_padded = false; });
    if (!is_padded) return;
    state.for_each(key, 1 - side, {}, [&](const Record& partner) {
      emit(side, {}, state.place_of(1 - side, partner), leaves);
      return true;
    });
  }

  void pad(int side, Place own, bool leaves = false) {
    if (plan_.sides[side].is_preserved) emit(side, own, {}, leaves);
  }
  void emit(int side, Place own, Place partner, bool leaves = false) {
    rows.matches.push_back(match_of(side, own, partner, step_, leaves));
  }

  bool is_worth_holding(const Staged& records, Row row) const {
    return records.keys->can_match(row) || plan_.sides[records.side].is_preserved;
  }
  Rank rank_of(const Staged& records, Row row, std::uint64_t own_arrival) const {
    return {is_timed_ ? (*records.times)[row] : 0, own_arrival};
  }
  std::uint64_t arrival() const { return sequence_->first_arrival + step_; }

  const StreamPlan& plan_;
  Timing timing_{plan_};
  bool is_timed_ = plan_.is_timed();
  bool is_versioned_ = plan_.is_versioned();
  bool is_changelog_ = plan_.is_changelog();
  bool closes_with_rows_ = is_versioned_ || plan_.options.how != How::inner;
  std::size_t most_rows_;

  const Sequence* sequence_ = nullptr;
  std::span<const Turn> turns_;  // that are left
  Row step_ = 0;
  Row closed_step_ = 0;
};

}  // namespace tenon::detail
