// A join's records as entries. docs/checkpoints.md has the layout, which must never change.
#pragma once

#include "host/stream/join/due.hpp"
#include "host/stream/state/staged.hpp"
#include "host/stream/store/row_codec.hpp"
#include "host/stream/store/state_store.hpp"

namespace tenon::detail {

class JoinEntries {
 public:
  /// A join key as `append_sized` writes it. One that can match nothing is a null.
  using Key = std::string;

  /// The value of a record's entry.
  struct Value {
    std::uint64_t arrival;
    bool matched;
    bool is_delete;
    std::string_view row;

    static Value from(std::string_view bytes) {
      const auto arrival = take_ordered<std::uint64_t>(bytes);
      const auto flags = take_ordered<std::uint8_t>(bytes);
      return {arrival, (flags & 1) != 0, (flags & 2) != 0, bytes};
    }
    std::string bytes() const {
      return with_ordered<std::uint8_t>(with_ordered({}, arrival), matched + 2 * is_delete)
          .append(row);
    }
  };

  JoinEntries(const StreamPlan& plan, std::string prefix)
      : plan_(plan), prefix_(std::move(prefix)) {}

  static Key key_from(std::optional<std::string_view> bytes) {
    Key key;
    append_sized(key, bytes);
    return key;
  }
  static Key key_of(const Staged& records, Row row) {
    return key_from(records.keys->can_match(row) ? std::optional((*records.keys)[row])
                                                 : std::nullopt);
  }
  static bool can_match(std::string_view key) { return take_sized(key).has_value(); }
  /// Whether the key alone finds its one record.
  bool is_only(int side, const Key& key) const {
    return plan_.sides[side].is_unique() && can_match(key);
  }

  std::string records_of(int side) const { return prefix_ + "lr"[side]; }
  std::string queue_of(int side) const { return prefix_ + "LR"[side]; }
  std::string by_primary_key(const Staged& records, Row row) const {
    return (prefix_ + "pq"[records.side]).append((*records.primary_keys)[row]);
  }
  std::string record(int side, const Key& key, const Rank& rank) const {
    return is_only(side, key) ? records_of(side) + key : ranked(records_of(side) + key, rank);
  }
  std::string ranked(std::string start, const Rank& rank) const {
    if (plan_.is_timed()) append_ordered(start, rank.first);
    return with_ordered(std::move(start), rank.second);
  }
  /// Of an entry whose key is `ranked`.
  Rank rank_in(std::string_view entry) const {
    entry.remove_prefix(entry.size() - sizeof(std::uint64_t) -
                        plan_.is_timed() * sizeof(EventTime));
    const EventTime time = plan_.is_timed() ? take_ordered<EventTime>(entry) : 0;
    return {time, take_ordered<std::uint64_t>(entry)};
  }

  /// The record, and the entries that point to it. `encoder` has the columns of `records`.
  void put(Changes& changes, const Staged& records, Row row, const RowEncoder& encoder,
           const Rank& rank, bool matched) const {
    const int side = records.side;
    const Key key = key_of(records, row);
    std::string value = Value{rank.second, matched, records.is_delete(row), {}}.bytes();
    encoder.append(row, value);
    changes.put(record(side, key, rank), value);
    if (plan_.has_queue(side)) changes.put(ranked(queue_of(side), rank), key);
    if (records.primary_keys && !is_only(side, key))
      changes.put(by_primary_key(records, row), ranked(key, rank));
  }

  /// All but its entry by primary key.
  void erase(Changes& changes, int side, const Key& key, const Rank& rank) const {
    changes.erase(record(side, key, rank));
    if (plan_.has_queue(side)) changes.erase(ranked(queue_of(side), rank));
  }

 private:
  const StreamPlan& plan_;
  std::string prefix_;
};

}  // namespace tenon::detail
