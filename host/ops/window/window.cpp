#include "host/ops/window/window.hpp"

#include "host/exec/plan/result.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/exec/plan/sink.hpp"
#include "host/ops/aggregate/by_partition.hpp"

namespace tenon::detail::expr {
namespace {

class WindowOperator final : public Operator, ByPartition {
 public:
  WindowOperator(SourcePtr input, Over over) : input_(std::move(input)), over_(std::move(over)) {}

  std::string name() const override {
    return over_.keys.empty() ? "window" : "window by " + text_of(over_.keys);
  }
  SchemaPtr schema() const override {
    arrow::FieldVector fields = input_->schema()->fields();
    for (const WindowCall& call : over_.calls)
      fields.push_back(arrow::field(call.measure.column->name, call.measure.column->type));
    return arrow::schema(std::move(fields));
  }
  std::vector<SourcePtr> inputs() const override { return {input_}; }
  bool ordered() const override {
    return over_.keys.empty() && (!over_.order.empty() || input_->ordered());
  }
  bool holds_rows() const override { return !only_numbers_rows(); }

  Pipelines start(ExecutionContext& exec, bool /*count_only*/) override {
    exec.profile().name_device("cpu");
    const ColumnList columns = all_columns(*input_->schema());
    Pipelines rows = scan_rows(*input_, columns, exec);
    if (only_numbers_rows()) {
      co_yield numbered(std::move(rows), exec);
      co_return;
    }
    KeyedInput all{store_for("rows for a window", input_->schema(), exec), columns, {}};
    materialize(std::move(rows), static_cast<Store&>(*all.source), exec);
    for (const Expr& key : over_.keys)
      all.keys.push_back(input_->schema()->GetFieldIndex(key->name));
    co_yield each_partition(std::move(all), exec);
  }

 private:
  bool only_numbers_rows() const {
    return over_.keys.empty() && over_.order.empty() && over_.calls.size() == 1 &&
           over_.calls[0].measure.function == "row_number";
  }

  Pipelines numbered(Pipelines rows, ExecutionContext& exec) const {
    Scheduler scheduler(std::move(rows), exec.workers(), input_->ordered());
    Batches done;
    const Sink number = [&](Batches block, std::uint64_t rows_before) -> Commit {
      auto first = static_cast<std::int64_t>(rows_before) + 1;
      for (BatchPtr& batch : block) {
        batch = with_column(*batch, over_.calls[0].measure.column->name,
                            row_numbers(batch->num_rows(), first));
        first += batch->num_rows();
      }
      return [&, block = std::move(block)] { done.insert(done.end(), block.begin(), block.end()); };
    };
    while (!scheduler.ended()) {
      scheduler.drain_while({exec.limits().block_rows, exec.limits().block_bytes}, number,
                            [] { return false; });
      Task round = task_of(step_of(std::exchange(done, {})));
      co_yield std::move(round);
    }
  }

  /// The rows stand three times: as they came, in one piece, and sorted.
  std::int64_t bytes_to_process(Extent extent) const override {
    return 3 * extent.bytes + extent.rows * (96 + 16 * std::ssize(over_.calls));
  }

  void refuse_size(Extent extent) const override {
    throw Error(ErrorKind::limit, "one partition of a window has " + std::to_string(extent.rows) +
                                      " rows, and needs more memory" + advice("Raise ") +
                                      option("memory_limit"));
  }

  BatchPtr process(const Batches& rows, ExecutionContext& exec) const override {
    const auto timer = exec.time("window", rows_in(rows));
    return with_window_values(select_columns(*concatenate(rows), input_->schema()), over_);
  }

  SourcePtr input_;
  Over over_;
};

}  // namespace

std::shared_ptr<Rows> window_within(const Limits& limits, SourcePtr input, Over over,
                                    const Context& context) {
  return std::make_shared<Result>(
      std::make_unique<WindowOperator>(std::move(input), std::move(over)), context, limits);
}

}  // namespace tenon::detail::expr
