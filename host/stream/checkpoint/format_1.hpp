// Reads the first release's checkpoints, which have one join, with all its records as columns.
#pragma once

#include "host/stream/checkpoint/snapshot.hpp"

namespace tenon::detail {

/// As both formats have it.
struct StoredTally {
  std::uint64_t arrivals, numbered, late, has_now, now_low, now_high;

  static StoredTally of(const StreamTally& tally) {
    const EventTime now = tally.now.value_or(0);
    return {tally.arrivals,
            tally.numbered,
            tally.late,
            tally.now.has_value(),
            static_cast<std::uint64_t>(now),
            static_cast<std::uint64_t>(now >> 64)};
  }
  StreamTally tally() const {
    const auto now = static_cast<EventTime>(kernels::Wide{now_high} << 64 | now_low);
    return {has_now ? std::optional(now) : std::nullopt, arrivals, numbered, late};
  }
};

namespace format_1 {

Bookmark bookmark_in(std::span<const BufferPtr> sections);
/// `join` is of the checkpoint's query.
void restore(std::span<const BufferPtr> sections, Processor& join);

}  // namespace format_1
}  // namespace tenon::detail
