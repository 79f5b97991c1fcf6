// How a round is shared out among shards, and how their rows are put back in order.
#pragma once

#include "host/stream/join/due.hpp"
#include "host/stream/state/processor.hpp"

namespace tenon::detail {

/// An arrival, as its shard sees it.
struct Turn {
  Row step;
  Row hash;
  Arrival arrival;
};

/// What all shards must agree on, worked out in one place before any starts.
struct Sequence {
  const Round* round = nullptr;  ///< null at the end of input, which is one step
  std::uint64_t first_arrival = 0;
  std::vector<std::vector<Turn>> turns;  ///< of each shard
  std::vector<EventTime> horizons;       ///< at each step, if the join is timed
};

/// The order of rows. A step first closes left records, then right ones, and then matches its own.
struct Moment {
  static constexpr int own_record = 2;

  Row step = no_row;  ///< by default it is after all others
  int phase = 0;      ///< a side, or `own_record`
  Rank rank = {};

  bool operator<(const Moment& other) const {
    return std::tie(step, phase, rank) < std::tie(other.step, other.phase, other.rank);
  }
};

/// The row of a record that stream time has closed. Any shard may give some at any step.
struct Closing {
  Moment moment;
  Match match;
};

struct ShardRows {
  std::vector<Match> matches;
  std::vector<Closing> closings;
  /// It has given all its rows that come before this.
  Moment reached;
};

/// Moves the rows that no shard can still precede to the end of `merged`, in order. Returns whether
/// that was all of them.
bool merge_shards(std::span<ShardRows* const> shards, std::vector<Match>& merged);

}  // namespace tenon::detail
