// The partial results of open windows, in the database. They are in the order of the result, by
// time and then by group, so windows of any size close a piece at a time. A sliding window's are
// there by group too.
#pragma once

#include <map>

#include "host/stream/store/row_codec.hpp"
#include "host/stream/store/state_store.hpp"

namespace tenon::detail::sql {

class StoredPartials {
 public:
  /// What a checkpoint must keep besides the database.
  struct Counts {
    std::uint64_t added = 0;
    std::uint64_t erased = 0;
  };

  /// All the partial results of some groups at some times.
  struct Piece {
    BatchPtr rows;
    std::int64_t first_tick;
    /// Each group's first and last tick in it, if windows slide.
    std::map<std::string, std::array<std::int64_t, 2>> ticks;
  };

  /// `schema` starts with so many `group_keys`, and then the time.
  StoredPartials(SchemaPtr schema, int group_keys, bool slides, StateStore& store,
                 std::string prefix, const Limits& limits);

  bool empty() const { return counts.added == counts.erased; }
  void add(const BatchPtr& partials);
  /// Those with times in [from, to).
  void read(std::int64_t from, std::int64_t to, const std::function<void(const Piece&)>& visit);
  /// The piece's groups, some at a time, from `length` before their first ticks to their last.
  void read_groups(const Piece& piece, std::int64_t length,
                   const std::function<void(const BatchPtr&)>& visit);
  void erase_before(std::int64_t tick);
  std::optional<std::int64_t> first_from(std::int64_t tick);

  Counts counts;

 private:
  struct Entry {
    std::int64_t tick;
    std::string_view group;
    std::string_view number;
  };

  std::string by_time(std::int64_t tick) const { return with_ordered(prefix_ + 'w', tick); }
  std::string by_group(std::string_view group, std::int64_t tick) const {
    return with_ordered((prefix_ + 'g').append(group), tick);
  }
  Entry parts_of(std::string_view by_time) const;
  bool has_decoded_enough() const;
  BatchPtr decoded();

  SchemaPtr schema_;
  int group_keys_;
  bool slides_;
  StateStore& store_;
  std::string prefix_;
  const Limits& limits_;
  RowDecoder decoder_;
  std::int64_t erased_until_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace tenon::detail::sql
