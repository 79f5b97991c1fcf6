// A shard's records in memory. `DiskState` has the same members, and shard.hpp says what they do.
#pragma once

#include "host/stream/join/held_records.hpp"
#include "host/stream/join/join_entries.hpp"
#include "host/stream/join/sequence.hpp"

namespace tenon::detail {

using RowLogs = std::array<std::shared_ptr<RowLog>, 2>;

class MemoryState {
 public:
  static constexpr std::size_t turns_at_once = 128;

  using Key = Row;
  struct Record : Held {
    Row number = no_row;
  };

  /// All three must outlive the state.
  MemoryState(const StreamPlan& plan, const JoinEntries& entries, const RowLogs& logs)
      : plan_(plan), entries_(entries), logs_(logs) {}

  void prefetch_for(std::span<const Turn> turns, const Round& round) const;

  Key key_of(const Staged& records, Row row) const {
    return records.keys->can_match(row) ? keys_.find(*records.keys, row) : no_row;
  }
  Record record_of(const Staged& records, Row row, const Rank& rank) {
    const Row key = records.keys->can_match(row) ? keys_.find_or_add(*records.keys, row) : no_row;
    return {{.time = rank.first,
             .arrival = rank.second,
             .place = records.place(row),
             .key = key,
             .is_delete = records.is_delete(row)}};
  }
  static Place place_of(int /*side*/, const Held& record) { return record.place; }

  template <class Visit>
  void for_each(Key key, int side, const TimeRange& range, Visit visit) {
    auto by_number = [&](Row number) { return visit(Record{held_[side][number], number}); };
    if (key != no_row) held_[side].for_each(keys_[key].of[side], range, by_number);
  }
  std::optional<Record> last_before(Key key, int side, const Rank& rank) const {
    return found(side, key == no_row ? no_row : held_[side].last_before(keys_[key].of[side], rank));
  }
  void mark_matched(int side, const Record& record) {
    held_[side][record.number].matched = true;
    list_changed(side, record.number);
  }

  void hold(const Staged& records, Row row, const Record& record) {
    const int side = records.side;
    const Row number = held_[side].add(record);
    if (!record.is_stored) list_changed(side, number);
    if (record.key != no_row) held_[side].link(keys_[record.key].of[side], number);
    if (has_queue_[side]) due_[side].push({record.time, record.arrival, number, record.key});
    if (records.primary_keys && !is_only(side, record.key))
      primary_keys_[side][primary_keys_[side].find_or_add(*records.primary_keys, row)] = number;
  }
  void release(int side, const Record& record) {
    if (record.is_stored) erase_stored(side, record);
    if (record.key != no_row) held_[side].unlink(keys_[record.key].of[side], record.number);
    held_[side].remove(record.number);
  }
  std::optional<Record> release_row(const Staged& records, Row row);

  bool has_due(int side) const { return !due_[side].empty(); }
  Rank first_due(int side) const { return due_[side].first().rank(); }
  Record pop_due(int side) {
    const Due& soon = due_[side].later(8);
    held_[side].prefetch_record(soon.record);
    keys_.prefetch_entry(soon.key);
    const Row number = due_[side].first().record;
    due_[side].pop();
    return {held_[side][number], number};
  }
  void pass_over(int side, const Record& record) {
    passed_over_[side].push({record.time, record.arrival, record.number, record.key});
  }
  void requeue();

  static bool has_loaded_enough() { return false; }
  void settle();

  std::size_t records(int side) const { return held_[side].in_use(); }
  std::int64_t bytes() const;
  void for_each_place(int side, const VisitPlace& visit);
  /// As for `Stateful`.
  void save_changes(const TakeChanges& take, const Limits& limits);
  void save_whole(const TakeChanges& take, const Limits& limits) const;

 private:
  struct Roots {
    std::array<Row, 2> of = {no_row, no_row};
  };

  bool is_only(int side, Key key) const { return is_unique_[side] && key != no_row; }
  std::optional<Record> found(int side, Row number) const {
    return number == no_row ? std::nullopt : std::optional(Record{held_[side][number], number});
  }
  void list_changed(int side, Row number) {
    if (!std::exchange(held_[side][number].is_listed, true)) changed_[side].push_back(number);
  }
  void erase_stored(int side, const Record& record);
  void save(int side, std::vector<Row> numbers, const TakeChanges& take,
            const Limits& limits) const;

  const StreamPlan& plan_;
  const JoinEntries& entries_;
  const RowLogs& logs_;
  std::array<bool, 2> has_queue_ = {plan_.has_queue(0), plan_.has_queue(1)};
  std::array<bool, 2> is_unique_ = {plan_.sides[0].is_unique(), plan_.sides[1].is_unique()};

  KeyTable<Roots> keys_;
  std::array<KeyTable<Row>, 2> primary_keys_;
  std::array<HeldRecords, 2> held_;
  std::array<DueRecords, 2> due_;
  std::array<DueRecords, 2> passed_over_;
  // What the database has yet to learn.
  std::array<std::vector<Row>, 2> changed_;
  Changes erased_;
};

}  // namespace tenon::detail
