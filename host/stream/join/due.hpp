#pragma once

#include <deque>
#include <queue>

#include "host/stream/state/timing.hpp"

namespace tenon::detail {

/// The order of a side's records: by time, which is 0 unless the join is timed, and then by
/// arrival.
using Rank = std::pair<EventTime, std::uint64_t>;

struct Due {
  EventTime time;
  std::uint64_t arrival;
  Row record;
  Row key;

  Rank rank() const { return {time, arrival}; }
  bool operator>(const Due& other) const {
    return time != other.time ? time > other.time : arrival > other.arrival;
  }
};

/// Records by rank. Most come in that order, and need no heap.
class DueRecords {
 public:
  std::size_t size() const { return in_order_.size() + stragglers_.size(); }
  bool empty() const { return in_order_.empty(); }
  const Due& first() const { return straggler_is_first() ? stragglers_.top() : in_order_.front(); }
  /// One that is due about so many places later, for a prefetch. There is at least one.
  const Due& later(std::size_t places) const {
    return in_order_[std::min(places, in_order_.size() - 1)];
  }
  void pop() { straggler_is_first() ? stragglers_.pop() : in_order_.pop_front(); }
  void push(const Due& due) {
    in_order_.empty() || due > in_order_.back() ? in_order_.push_back(due) : stragglers_.push(due);
  }

 private:
  bool straggler_is_first() const {
    return !stragglers_.empty() && in_order_.front() > stragglers_.top();
  }

  std::deque<Due> in_order_;  // its last is later than every straggler
  std::priority_queue<Due, std::vector<Due>, std::greater<>> stragglers_;
};

}  // namespace tenon::detail
