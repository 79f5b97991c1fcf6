#pragma once

#include "host/stream/function/function_state.hpp"

namespace tenon::detail {

/// A function's timers, by time and then by the name of their key, as entries of its state.
class Timers {
 public:
  using Timer = std::pair<std::int64_t, std::string>;

  Timers(FunctionState& state, std::string prefix) : state_(state), prefix_(std::move(prefix)) {}

  /// False if it was set already.
  bool set(const Timer& timer) {
    const std::string entry = entry_of(timer);
    if (state_.get(entry).index() != 0) return false;
    state_.put(entry, std::int64_t{0});
    if (!none_before_ || timer < *none_before_) none_before_ = timer;
    return true;
  }

  /// Removes the first, if it is earlier than `end`.
  std::optional<Timer> take_before(EventTime end) {
    if (!none_before_ || none_before_->first >= end) return {};
    state_.scan(entry_of(*std::exchange(none_before_, {})), end_of_prefix(prefix_),
                [&](std::string_view entry, const co::Stored& /*value*/) {
                  entry.remove_prefix(prefix_.size());
                  const auto time = take_ordered<std::int64_t>(entry);
                  none_before_ = {time, std::string(entry)};
                  return false;
                });
    if (!none_before_ || none_before_->first >= end) return {};
    state_.erase(entry_of(*none_before_));
    return none_before_;
  }

 private:
  std::string entry_of(const Timer& timer) const {
    return with_ordered(prefix_, timer.first) + timer.second;
  }

  FunctionState& state_;
  std::string prefix_;
  /// It spares most records a search, and a search the timers that have fired. Unset if none is
  /// left.
  std::optional<Timer> none_before_ = Timer{std::numeric_limits<std::int64_t>::min(), ""};
};

}  // namespace tenon::detail
