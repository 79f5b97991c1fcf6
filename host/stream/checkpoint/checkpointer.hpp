// Writes a run's checkpoints beside the join. That waits only while the outputs are sealed and the
// changes are copied out; another thread writes them, and waits for the disk.
#pragma once

#include "host/stream/checkpoint/snapshot.hpp"

namespace tenon::detail {

class Checkpointer {
 public:
  /// The first sink is the output. All must outlive the checkpointer.
  Checkpointer(const CheckpointFolder& folder, StateStore& store, std::vector<RowSink*> sinks)
      : folder_(folder), store_(store), sinks_(std::move(sinks)) {}

  /// Call it between rounds, once the last is complete.
  void begin(Bookmark bookmark);
  /// Completes the last if it has been written. Returns whether none is under way.
  bool is_idle();
  /// Waits for the last, if one is under way, and puts it in force.
  void complete();

 private:
  const CheckpointFolder& folder_;
  StateStore& store_;
  std::vector<RowSink*> sinks_;
  std::uint64_t epoch_ = 0;
  std::future<void> written_;  // waits as it is destroyed
};

}  // namespace tenon::detail
