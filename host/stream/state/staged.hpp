#pragma once

#include "host/stream/state/keys.hpp"
#include "host/stream/state/timing.hpp"

namespace tenon::detail {

/// One batch of one side's records, with their keys and times as columns.
struct Staged {
  /// `rows` have the side's kept columns. The plan must outlive the batch.
  Staged(const StreamPlan& stream_plan, int own_side, Columns rows);

  /// Makes the keys, unless that has been done. It is the costly part, so workers share it out.
  void find_keys();

  Row size() const { return columns.rows; }
  bool has_time(Row row) const { return times && times->valid(row); }
  bool is_delete(Row row) const { return !deletes.empty() && deletes[row]; }
  /// A stream has no row to delete, so it passes over such a record, and over its time.
  bool is_taken(Row row) const { return !is_delete(row) || plan.sides[side].is_table; }
  Place place(Row row) const { return {*pin, row}; }

  const StreamPlan& plan;
  int side;
  Columns columns;
  RowLog::Pin pin = nullptr;  ///< set once it is in a log
  std::optional<Times> times;
  std::vector<bool> deletes;  ///< empty if none does
  std::optional<RecordKeys> keys;
  std::optional<RecordKeys> primary_keys;  ///< where the join key does not find a table's rows
};

/// With no batch, it is a tick, and `row` is its place among the round's.
struct Arrival {
  Row batch;
  Row row;
};

/// Records in order of arrival. An arrival's place in its round is its step.
struct Round {
  std::vector<std::shared_ptr<Staged>> batches;
  std::vector<Arrival> arrivals;
  std::vector<EventTime> ticks;
};

/// A round is enough for every worker to share, and does not depend on how many there are.
inline constexpr int batches_in_a_round = 8;

}  // namespace tenon::detail
