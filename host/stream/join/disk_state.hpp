// A join's records in the database. Rows that a result needs are decoded into a batch of the log.
// `MemoryState` has the same members, and shard.hpp says what they do.
#pragma once

#include <map>
#include <set>

#include "host/stream/join/memory_state.hpp"

namespace tenon::detail {

class DiskState {
 public:
  /// No row then waits for a later pass, when what was loaded for it may have been collected.
  static constexpr std::size_t turns_at_once = 1;

  using Key = JoinEntries::Key;
  struct Record {
    Key key;
    EventTime time = 0;
    std::uint64_t arrival = 0;
    bool matched = false;
    bool is_delete = false;
    Place place = {};      ///< of one that has just arrived
    std::string row = {};  ///< of one that was read

    Rank rank() const { return {time, arrival}; }
  };

  /// All must outlive the state.
  DiskState(const StreamPlan& plan, const JoinEntries& entries, const RowLogs& logs,
            Database& database, const Limits& limits);

  static void prefetch_for(std::span<const Turn> /*turns*/, const Round& /*round*/) {}

  static Key key_of(const Staged& records, Row row) { return JoinEntries::key_of(records, row); }
  static Record record_of(const Staged& records, Row row, const Rank& rank) {
    return {key_of(records, row),   rank.first,        rank.second, false,
            records.is_delete(row), records.place(row)};
  }
  Place place_of(int side, const Record& record);

  void for_each(const Key& key, int side, const TimeRange& range,
                const std::function<bool(const Record&)>& visit);
  std::optional<Record> last_before(const Key& key, int side, const Rank& rank);
  void mark_matched(int side, const Record& record);

  void hold(const Staged& records, Row row, const Record& record);
  void release(int side, const Record& record) {
    entries_.erase(unwritten_, side, record.key, record.rank());
  }
  std::optional<Record> release_row(const Staged& records, Row row);

  bool has_due(int side);
  Rank first_due(int side) const { return queues_[side].head.begin()->first; }
  Record pop_due(int side);
  static void pass_over(int /*side*/, const Record& /*record*/) {}
  void requeue() { queues_ = {}; }

  bool has_loaded_enough() const {
    return loaded_[0].bytes() + loaded_[1].bytes() > limits_.batch_bytes;
  }
  void settle();

 private:
  /// The start of a queue is in memory too, so that no seek passes over what has left it.
  struct Queue {
    std::map<Rank, Key> head;
    /// The head has all that rank before this.
    Rank rest_from = {start_of_time, 0};
  };

  /// A scan passes over every deleted entry until a compaction drops it. So a table's key that
  /// loses many rows is read by a list of those that it has.
  struct Churn {
    int rows_lost = 0;
    std::optional<std::set<Rank>> ranks;
  };

  const std::set<Rank>* listed_ranks(int side, const Key& key);
  void scan(int side, const Key& key, const TimeRange& range, const VisitEntry& visit);
  Database& written();
  Record read(const Key& key, EventTime time, std::string_view value) const;
  std::optional<Record> find(int side, const Key& key, const Rank& rank);

  const StreamPlan& plan_;
  const JoinEntries& entries_;
  const RowLogs& logs_;
  Database& database_;
  const Limits& limits_;
  Changes unwritten_;
  std::array<Queue, 2> queues_;
  std::array<std::map<Key, Churn>, 2> churn_;
  std::int64_t churn_size_ = 0;
  std::map<const Staged*, RowEncoder> encoders_;
  std::array<RowDecoder, 2> loaded_;
  std::array<RowLog::Pin, 2> loaded_batches_;
};

}  // namespace tenon::detail
