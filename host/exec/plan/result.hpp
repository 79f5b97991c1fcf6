#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "host/exec/plan/operator.hpp"
#include "host/exec/runtime/scheduler.hpp"

namespace tenon::detail {

/// An operator with its execution context, and every way of taking its rows.
class Result final : public Rows {
 public:
  Result(std::unique_ptr<Operator> op, const Context& context, const Limits& limits,
         RowBounds bounds = {});

  SchemaPtr schema() const override { return schema_; }
  arrow::Status ReadNext(BatchPtr* batch) override;
  std::shared_ptr<arrow::Table> to_table() override;
  DeviceTable to_device() override;
  std::uint64_t count() override;
  std::string explain() override;
  Stats stats() const override { return exec_.profile().stats(); }

  ExecutionContext& exec() { return exec_; }
  bool ordered() const { return op_->ordered(); }
  bool ended() const { return scheduler_ && scheduler_->ended() && unread_.empty(); }
  std::int64_t estimated_rows() const;
  /// Where its batches may be made. The first call settles that.
  std::optional<int> gpu();
  /// Before its first rows are made: those on the GPU stay there, for a consumer that takes them
  /// with `drain_in_place` or `pipelines_for`.
  void leave_rows_in_place() { device_stage_ = nullptr; }
  /// Before its first rows are made: see `Operator`.
  void keep_indices() {
    if (!scheduler_) op_->keep_indices(exec_);
  }

  /// Likewise. A limit counts the rows that would be left out, so it leaves none.
  void skip_outside(const std::vector<ValueRange>& wanted) {
    if (!scheduler_ && !exec_.bounds().limit) op_->skip_outside(wanted);
  }

  /// Hands all the rows not yet read to `sink`.
  void drain(const Sink& sink, std::optional<std::int64_t> block_rows = {});
  /// Likewise, but blocks may be on its GPU, which has `device_bytes` of memory.
  void drain_on_gpu(const Sink& sink, std::optional<std::int64_t> block_rows,
                    std::int64_t device_bytes);
  /// See `Scheduler`.
  void drain_while(BlockSize size, const Sink& sink, const std::function<bool()>& wants_more);
  /// Likewise, without bringing every batch to the host.
  void drain_in_place(BlockSize size, const Sink& sink, const std::function<bool()>& wants_more);

  /// Makes it part of the plan of `consumer`, with all its own inputs.
  void feed(ExecutionContext& consumer);
  /// The rows not yet read, as pipelines for `consumer` to add its stages to.
  Pipelines pipelines_for(const ExecutionContext& consumer, bool count_only,
                          std::vector<ValueRange> wanted);

  /// So that all inputs made of this result are one source.
  std::weak_ptr<Source> as_source;

 private:
  void connect_inputs();
  void choose_device();
  BlockSize block_size(std::optional<std::int64_t> rows) const;
  Scheduler& start(bool count_only);
  /// A failure in `work` ends the plan, and is thrown again by every later call.
  void run(const std::function<void()>& work);

  ExecutionContext exec_;
  std::unique_ptr<Operator> op_;
  SchemaPtr schema_;
  std::optional<Scheduler> scheduler_;
  std::deque<BatchPtr> unread_;
  Stage device_stage_;  // for the batches that it makes on a GPU; may be null
  bool has_device_ = false;
  bool feeds_another_ = false;
  bool is_connected_ = false;
  std::exception_ptr failure_;
};

/// Rows' constructor is private to Result, so there is no other kind.
inline Result& as_result(Rows& rows) { return static_cast<Result&>(rows); }

/// Adds an input to the plan that `exec` is part of, and its length to the progress to be made.
void connect(Source& input, ExecutionContext& exec);

/// Plans a call as `Op(arguments..., options, planning)`, where `planning` is a context for the
/// little that must be read to settle the result's columns.
template <class Op, class Options, class... Arguments>
std::shared_ptr<Rows> result_of(const Limits& limits, const Context& context,
                                const Options& options, const Arguments&... arguments) {
  Context silent = context;
  silent.progress = nullptr;
  ExecutionContext planning(silent, limits);
  return std::make_shared<Result>(std::make_unique<Op>(arguments..., options, planning), context,
                                  limits, RowBounds{options.limit, options.max_rows});
}

}  // namespace tenon::detail
