// The joins of one streaming query. All its inputs' records have one order of arrival. A join's
// rows arrive at the next join at the step of the record that gave them, so each join sees just
// what it would if records went through the whole tree one at a time.
//
// They also have one stream time. A record that moves it on is preceded by a tick, a step at which
// each join in turn takes the rows that the tick has closed in the joins before it, and then closes
// its own. So how far a join's rows can lag behind stream time is known from the plan.
#pragma once

#include <deque>

#include "host/stream/state/processor.hpp"

namespace tenon::detail {

struct JoinQuery;

/// An input of the query, or another join.
struct JoinInput {
  /// `known` is the input's schema in the checkpoint, if there is one.
  std::function<std::shared_ptr<Partitions>(const SchemaPtr& known)> open = nullptr;

  std::shared_ptr<JoinQuery> join = nullptr;
  /// A name, and the columns that `compute` gives, which end in tombstones.
  SourcePtr outline = nullptr;
  /// Makes a record of each row that `StreamPlan::for_join` describes.
  std::function<BatchPtr(const BatchPtr&)> compute = nullptr;
};

struct JoinQuery {
  std::array<JoinInput, 2> inputs;
  StreamOptions options;
  /// Of the last of several joins: what all their times count in.
  std::optional<kernels::TimeUnit> clock = {};
};

class JoinTree {
 public:
  struct Join;
  struct Leaf {
    std::shared_ptr<Partitions> records;
    Join* join;
    int side;

    const StreamSide& plan() const;
  };

  struct Join {
    std::optional<StreamPlan> plan;
    std::unique_ptr<Processor> processor;
    std::array<Join*, 2> children = {};
    std::array<std::function<BatchPtr(const BatchPtr&)>, 2> compute;

    // In a round.
    struct Waiting {
      Row step;
      Arrival arrival;
    };
    /// The right side's, the left's and the ticks, which is their order within a step.
    std::array<std::deque<Waiting>, 3> waiting;
    Round round;
    std::vector<Row> steps;  ///< of its own round's arrivals, in the query's
  };

  /// Opens the inputs, and plans. `known` is empty, or has a schema for each input.
  JoinTree(const JoinQuery& query, const std::vector<SchemaPtr>& known, bool ends_in_topic,
           ExecutionContext& planning);

  /// From the left.
  const std::vector<Leaf>& inputs() const { return inputs_; }
  /// Each comes after those that feed it.
  const std::vector<std::unique_ptr<Join>>& joins() const { return joins_; }
  const StreamPlan& last_plan() const { return *joins_.back()->plan; }
  std::vector<Processor*> processors() const;

  /// `layout` is of the last join's rows. The context must outlive the tree.
  void start(const Layout& layout, const OnRows& on_rows, StreamContext& context);
  /// The batches have been staged by their inputs' joins.
  void take(const Round& round);
  void finish();

 private:
  Join* add(const JoinQuery& query, const std::vector<SchemaPtr>& known, Surroundings around,
            ExecutionContext& planning);
  void start(Join& join, const Layout& layout, OnJoined on_joined, StreamContext& context);
  void receive(Join& join, int side, const BatchPtr& rows, std::span<const Match> matches) const;
  void tick_before(const Staged& records, Row row, Row step);
  void run(Join& join);
  static void take_waiting(Join& join, Row last_step);

  std::vector<Leaf> inputs_;
  std::vector<std::unique_ptr<Join>> joins_;
  StateStore* store_ = nullptr;
  EventTime now_ = start_of_time;
  bool is_finishing_ = false;
};

/// A join, or the plan's function.
std::unique_ptr<Processor> processor_for(const StreamPlan& plan, const Layout& layout,
                                         OnJoined on_joined, StreamContext& context);
/// Refuses a function whose state cannot go in a checkpoint.
void require_saveable(const StreamOptions& options);

}  // namespace tenon::detail
