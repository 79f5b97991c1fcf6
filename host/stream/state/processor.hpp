// What takes a stream's records: a join, or a function. They come in rounds, and each sees the
// state as it stood when it arrived.
#pragma once

#include "host/stream/state/staged.hpp"
#include "host/stream/store/state_store.hpp"

namespace tenon::detail {

/// What a processor keeps besides its entries.
struct StreamTally {
  std::optional<EventTime> now = {};
  std::uint64_t arrivals = 0;
  std::uint64_t numbered = 0;  ///< rows of a changelog's inputs, or items of a function's lists
  std::uint64_t late = 0;
};

inline Error late_error(const std::string& what, const std::string& values) {
  return {ErrorKind::bad_data, what + " came after its window had closed: " + values +
                                   advice("Wait longer with ") + option("grace") +
                                   ", keep such records with " + option("late") + ", or give " +
                                   option("drop_late")};
}

/// A result row.
struct Match {
  std::array<Place, 2> places;
  Row step : 31;   ///< of the arrival that gave it
  Row leaves : 1;  ///< in a changelog
};

inline Match match_of(int side, Place own, Place partner, Row step, bool leaves = false) {
  return {{side == 0 ? own : partner, side == 0 ? partner : own}, step, leaves};
}

using OnJoined = std::function<void(const BatchPtr& rows, std::span<const Match> matches)>;

/// What the processors of one run share. It must outlive them.
struct StreamContext {
  /// Work ends early only at `stop`. `checkpoints` may be empty.
  StreamContext(ExecutionContext& execution, const std::stop_token& stop,
                std::filesystem::path checkpoints)
      : exec(execution),
        workers(exec.workers().count(), stop, exec.limits()),
        alone(1, stop, exec.limits()),
        store(exec, std::move(checkpoints)) {}

  /// Small jobs are not worth waking the workers for.
  const Workers& workers_for(std::size_t records) const {
    return std::cmp_less(records, exec.limits().loop_rows / 16) ? alone : workers;
  }

  ExecutionContext& exec;
  Workers workers;
  Workers alone;
  StateStore store;
};

class Processor : public Stateful {
 public:
  /// The plan must outlive the processor.
  Processor(const StreamPlan& stream_plan, Layout layout, OnJoined on_joined,
            StreamContext& stream_context);
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;
  ~Processor() override = default;

  /// `batch` has the columns that the side reads. `message_times` may be null.
  std::shared_ptr<Staged> stage(int side, const BatchPtr& batch, ArrayPtr message_times = nullptr);
  /// Hands on every row that the round gives.
  void take(const Round& round);
  /// The end of input.
  virtual void finish() = 0;
  /// With `are_stored`, the entries are the database's own, and those that do not fit stay there.
  virtual void restore(const ScanEntries& scan, bool are_stored) = 0;
  BlockSize batch_size() const;

  const StreamPlan& plan;
  StreamTally tally;

 protected:
  virtual void process(const Round& round) = 0;
  virtual void for_each_place(int side, const VisitPlace& visit) = 0;

  std::shared_ptr<Staged> add_to_log(int side, Columns rows);
  void find_keys(const Round& round) const;
  /// Call it only while no `Match` waits.
  void collect_logs(bool always = false);
  std::int64_t bytes_of_logs() const { return logs[0]->bytes() + logs[1]->bytes(); }
  /// How many matches make a batch.
  std::size_t rows_in_a_batch() const;
  /// `made` has the layout's made columns. Thread-safe.
  BatchPtr assemble(const Layout& layout, std::span<const Match> matches,
                    const arrow::ArrayVector& made) const;

  bool is_taking = false;  ///< a round, or the end of input
  StreamContext& context;
  const Timing timing{plan};
  const std::string prefix = context.store.add(*this);
  const Layout result_layout;
  const OnJoined deliver;
  const std::array<std::shared_ptr<RowLog>, 2> logs = {std::make_shared<RowLog>(),
                                                       std::make_shared<RowLog>()};
};

}  // namespace tenon::detail
