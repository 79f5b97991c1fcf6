// Merges all inputs' partitions into one order of arrival: the least time first and, on a tie, the
// input furthest right. A record with no time goes at once.
#pragma once

#include "host/stream/runtime/join_tree.hpp"

namespace tenon::detail {

class Interleaver {
 public:
  using OnUndecodable = std::function<void(const Fetched&)>;
  enum class Outcome : std::uint8_t { worked, waits, ended };

  /// The joins have started. They and the context must outlive the interleaver. `saved` is empty,
  /// or has the positions of each input.
  Interleaver(JoinTree& joins, const std::vector<Positions>& saved, OnUndecodable on_undecodable,
              StreamContext& context);

  /// Gives the joins a round of the records that are there.
  Outcome step();
  /// Whether the last round was long enough to share out.
  bool is_busy() const { return context_.workers_for(taken_).count() > 1; }
  /// Of each input's partitions.
  std::vector<Positions> positions() const;
  /// Fills in the partitions and the stream time.
  void report(StreamReport& report) const;

 private:
  struct Cursor {
    int input;
    int partition;
    Position position;
    std::shared_ptr<Staged> records = nullptr;
    Positions after = {};  // each of the records
    Row row = 0;
    Row batch = no_row;  // in the round
    EventTime time = 0;  // of `row`
    std::optional<Fetched> undecodable = {};
    bool ended = false;

    void find_time() { time = records->has_time(row) ? (*records->times)[row] : start_of_time; }
  };

  void add_cursors(int input, const Positions& positions);
  /// False if it must wait, or has a record to set aside.
  bool refill(Cursor& cursor);
  /// The cursors that have records, if every other may be passed over.
  std::vector<Cursor*> ready_cursors();
  /// Its whole batch, where no time can put another record between.
  void take_all(Cursor& cursor);
  void merge_by_time(std::span<Cursor* const> ready);
  /// Until one of them has used up its batch.
  void take_in_order(std::span<Cursor* const> ready);

  JoinTree& joins_;
  OnUndecodable on_undecodable_;
  StreamContext& context_;
  arrow::DataTypeVector time_types_;
  kernels::TimeUnit unit_;
  std::vector<Cursor> cursors_;  // in the order of ties
  EventTime latest_ = start_of_time;
  Round round_;
  std::size_t taken_ = 0;
};

}  // namespace tenon::detail
