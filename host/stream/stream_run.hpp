// One run of a stream: reads, joins, writes and checkpoints, on one thread.
#pragma once

#include "host/io/checkpoint_file.hpp"
#include "host/stream/describe.hpp"
#include "host/stream/interleaver.hpp"
#include "host/stream/snapshot.hpp"

namespace tenon::detail {

class StreamRun {
 public:
  /// Connects and plans, and writes nothing.
  StreamRun(const std::array<StreamInput, 2>& inputs, StreamOptions options, Delivery delivery,
            const Context& context, Run& planning);

  const StreamPlan& plan() const { return *plan_; }
  Outlets outlets() const;
  bool has_own_output() const;

  /// Once. Rows go to its own output, if it has one, and to `watcher` in any case.
  void run(RowSink& watcher, Run& run);

 private:
  using Clock = std::chrono::steady_clock;

  /// For a checkpoint's identity.
  std::string ends() const;
  Layout open_sinks(Run& run);
  void resume();
  void deliver(const BatchPtr& rows, RowSink& watcher, Run& run);
  void set_aside(const Fetched& record);
  void follow(RowSink& watcher, Run& run);
  void checkpoint(Run& run);
  std::vector<RowSink*> sinks() const;

  Delivery delivery_;
  std::array<std::unique_ptr<Partitions>, 2> inputs_;
  bool is_live_ = false;
  std::optional<StreamPlan> plan_;
  std::optional<CheckpointFolder> folder_;
  std::optional<Snapshot> saved_;
  Bookmark bookmark_;
  std::unique_ptr<RowSink> output_;
  std::unique_ptr<RowSink> late_;
  std::unique_ptr<RowSink> dead_letters_;
  std::unique_ptr<Processor> processor_;
  std::optional<Interleaver> interleaver_;
  std::uint64_t rows_allowed_ = 0;
};

}  // namespace tenon::detail
