// One side's records in memory. Each key's form a treap by rank, linked through the records
// themselves: a key costs one number, and a hot key whose times are out of order stays O(log n).
#pragma once

#include "host/stream/join/due.hpp"
#include "host/stream/state/huge_page_vector.hpp"
#include "host/stream/state/row_log.hpp"

namespace tenon::detail {

struct Held {
  EventTime time = 0;
  std::uint64_t arrival = 0;
  Place place = {};  ///< nowhere, while its number is free
  Row key = no_row;  ///< none if it can match nothing
  std::array<Row, 2> children = {no_row, no_row};
  bool matched = false;
  bool is_delete = false;  ///< a version that says that there is no row
  bool is_stored = false;  ///< the database has it
  bool is_listed = false;  ///< among the numbers to save

  Rank rank() const { return {time, arrival}; }
};

class HeldRecords {
 public:
  Held& operator[](Row number) { return records_[number]; }
  const Held& operator[](Row number) const { return records_[number]; }
  void prefetch_record(Row number) const {
    prefetch(&records_[number]);
    prefetch(&records_[number].is_listed);
  }
  Row size() const { return records_.size(); }
  Row in_use() const { return records_.size() - free_.size(); }
  std::int64_t bytes() const { return records_.size() * (sizeof(Held) + sizeof(Row)); }

  Row add(const Held& record) {
    const Row number = take_number(records_, free_);
    const bool is_listed = std::exchange(records_[number], record).is_listed;
    records_[number].is_listed = is_listed;
    return number;
  }
  void remove(Row number) {
    records_[number].place = {};
    free_.push_back(number);
  }

  void link(Row& root, Row number) {
    Held& own = records_[number];
    Row* at = &root;
    while (*at != no_row && priority(*at) > priority(number)) at = &child_towards(*at, own);
    // What was there is split between its children.
    std::array<Row*, 2> ends = {own.children.data(), &own.children[1]};
    for (Row rest = std::exchange(*at, number); rest != no_row;) {
      const bool is_later = records_[rest].rank() > own.rank();
      *ends[is_later] = rest;
      ends[is_later] = &records_[rest].children[!is_later];
      rest = *ends[is_later];
    }
    *ends[0] = *ends[1] = no_row;
  }

  void unlink(Row& root, Row number) {
    const Held& own = records_[number];
    Row* at = &root;
    while (*at != number) at = &child_towards(*at, own);
    std::array<Row, 2> parts = own.children;
    while (parts[0] != no_row && parts[1] != no_row) {
      const bool takes_later = priority(parts[1]) > priority(parts[0]);
      *at = parts[takes_later];
      at = &records_[*at].children[!takes_later];
      parts[takes_later] = *at;
    }
    *at = std::min(parts[0], parts[1]);
  }

  /// Visits a key's records in `range` by rank, for as long as `visit(number)` is true.
  template <class Visit>
  bool for_each(Row root, const TimeRange& range, Visit& visit) const {
    for (Row at = root; at != no_row;) {
      const Held& record = records_[at];
      const bool is_late = record.time > range.last;
      if (!is_late && record.time >= range.first) {
        if (record.children[0] != no_row && !for_each(record.children[0], range, visit))
          return false;
        if (!visit(at)) return false;
      }
      at = record.children[!is_late];
    }
    return true;
  }

  Row last_before(Row root, const Rank& rank) const {
    Row found = no_row;
    for (Row at = root; at != no_row;) {
      const bool is_before = records_[at].rank() < rank;
      if (is_before) found = at;
      at = records_[at].children[is_before];
    }
    return found;
  }

 private:
  /// A mix of the number's bits, so that it is known without reading the record.
  static std::uint64_t priority(Row number) {
    const std::uint64_t mixed = (number + std::uint64_t{1}) * 0x9E3779B97F4A7C15;
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93;
  }
  Row& child_towards(Row parent, const Held& record) {
    return records_[parent].children[record.rank() > records_[parent].rank()];
  }

  HugePageVector<Held> records_;
  std::vector<Row> free_;
};

}  // namespace tenon::detail
