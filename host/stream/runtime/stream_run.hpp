// One run of a stream: reads, joins, writes and checkpoints. One thread leads it, and shares each
// step out among the workers.
#pragma once

#include "host/stream/checkpoint/checkpointer.hpp"
#include "host/stream/runtime/describe.hpp"
#include "host/stream/runtime/interleaver.hpp"
#include "host/stream/runtime/post_join_stage.hpp"
#include "host/stream/runtime/row_limit.hpp"

namespace tenon::detail {

/// The last join's options have the query's `limit`, `max_rows` and `drop_late`.
struct StreamQuery {
  JoinQuery join;
  std::shared_ptr<PostJoinStage> post_join = nullptr;
  Limits limits = {};
};

class StreamRun {
 public:
  /// Connects and plans, and writes nothing.
  StreamRun(StreamQuery query, Delivery delivery, ExecutionContext& planning);

  SchemaPtr schema() const {
    return post_join_ ? post_join_->schema() : joins_->last_plan().layout->schema();
  }
  std::string explain(bool as_dot) const {
    return post_join_ ? post_join_->explain()
                      : describe_topology(joins_->last_plan(), outlets(), as_dot);
  }
  bool has_own_output() const;

  /// Call it once. Rows go to `watcher` or, if it has an output of its own, only their number.
  void run(RowSink& watcher, ExecutionContext& exec);

 private:
  struct LimitReached {};

  void route_late_records(JoinQuery& query);
  Outlets outlets() const;
  /// All that a checkpoint depends on.
  std::string identity() const;
  SchemaPtr late_schema() const;
  Layout open_sinks();
  std::vector<RowSink*> sinks() const;
  void resume();
  void follow(RowSink& watcher);
  Interleaver::Outcome step();
  void deliver(const BatchPtr& rows, RowSink& watcher);
  void count_rows(RowSink& watcher);
  void write_late(const BatchPtr& rows);
  void take_late_rows(const BatchPtr& rows);
  void set_aside(const Fetched& record);
  std::uint64_t late_records() const;
  void report();
  void begin_checkpoint();
  void checkpoint_now();

  // Each may use those above it as it is destroyed.
  Delivery delivery_;
  bool drops_late_;
  RowLimit limit_;
  std::uint64_t uncounted_rows_ = 0;
  std::optional<CheckpointFolder> folder_;
  std::optional<Snapshot> saved_;
  Bookmark bookmark_;
  std::optional<StreamContext> context_;
  std::shared_ptr<PostJoinStage> post_join_;
  std::optional<JoinTree> joins_;
  SchemaPtr late_schema_;
  std::unique_ptr<RowSink> output_;
  std::unique_ptr<RowSink> late_;
  std::unique_ptr<RowSink> dead_letters_;
  std::optional<Interleaver> interleaver_;
  std::optional<Checkpointer> checkpointer_;
};

}  // namespace tenon::detail
