#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "host/engine/flow.hpp"
#include "host/engine/run.hpp"
#include "tenon/rows.hpp"

namespace tenon::detail {

/// A checked call, ready to run once.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual SchemaPtr schema() const = 0;
  /// Whether the order of the rows is part of the result.
  virtual bool ordered() const = 0;
  virtual std::string explain(Run& run) = 0;
  /// Does what must come before the first row, such as indexing, and returns the rest of the work.
  /// With `count_only`, batches need have only their length. The operator outlives its tasks.
  virtual Task start(Run& run, bool count_only) = 0;
  /// Called once all earlier tasks have ended, outside any, so it too may use every worker. Returns
  /// the next of the work, or none at the end.
  virtual std::optional<Task> next_phase(Run& /*run*/) { return {}; }
};

std::uint64_t rows_in(const Batches& batches);

/// A batch with a length and no columns.
BatchPtr counted_rows(std::uint64_t rows);

/// Every way of reading an operator's rows.
class Result final : public Rows {
 public:
  Result(std::unique_ptr<Operator> plan, const Context& context, const Limits& limits,
         RowBounds bounds = {});

  SchemaPtr schema() const override { return schema_; }
  arrow::Status ReadNext(BatchPtr* batch) override;
  std::shared_ptr<arrow::Table> to_table() override;
  std::uint64_t count() override;
  std::string explain() override;
  Stats stats() const override { return run_.stats(); }

  Run& run() { return run_; }
  /// Hands all the rows not yet read to `consume`.
  void drain(const Consumer& consume);

 private:
  /// Calls `use` on one phase after another, for as long as it returns that its flow has ended.
  void with_flows(bool count_only, const std::function<bool(Flow&)>& use);
  Consumer reporting(Consumer consume);

  Run run_;
  std::unique_ptr<Operator> plan_;
  SchemaPtr schema_;
  std::optional<Flow> flow_;
  bool ordered_ = false;
  bool ended_ = false;
  std::deque<BatchPtr> unread_;
  std::exception_ptr failure_;
};

/// Plans a call as `Plan(arguments..., options, planning)`, where `planning` is a run for the
/// little that must be read to settle the result's columns.
template <class Plan, class Options, class... Arguments>
std::shared_ptr<Rows> result_of(const Limits& limits, const Context& context,
                                const Options& options, const Arguments&... arguments) {
  Run planning({.threads = context.threads, .stop = context.stop}, limits);
  return std::make_shared<Result>(std::make_unique<Plan>(arguments..., options, planning), context,
                                  limits, RowBounds{options.limit, options.max_rows});
}

}  // namespace tenon::detail
