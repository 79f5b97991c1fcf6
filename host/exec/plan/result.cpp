#include "host/exec/plan/result.hpp"

#include <arrow/table.h>

#include <sstream>

#include "host/base/counts.hpp"
#include "host/column/metadata.hpp"
#include "host/exec/plan/device_rows.hpp"
#include "host/exec/plan/placement.hpp"

namespace tenon::detail {
namespace {

template <class Container>
Sink appending_to(Container& container) {
  return [&container](Batches block, std::uint64_t) -> Commit {
    return [&container, block = std::move(block)] {
      container.insert(container.end(), block.begin(), block.end());
    };
  };
}

}  // namespace

void connect(Source& input, ExecutionContext& exec) {
  if (Result* const producer = input.producer()) return producer->feed(exec);
  if (const Extent extent = input.extent({}); extent.whole) {
    exec.profile().expect_to_read(extent.rows);
  } else {
    exec.profile().expect_unknown_length(&input.origin());
  }
}

Result::Result(std::unique_ptr<Operator> op, const Context& context, const Limits& limits,
               RowBounds bounds)
    : exec_(context, limits, bounds),
      op_(std::move(op)),
      schema_(without_repeated_field_ids(op_->schema())),
      device_stage_(downloading(exec_)) {
  exec_.profile().name_operator(op_->name());
  for (const SourcePtr& input : op_->sources()) {
    if (const std::optional<int> gpu = input->gpu()) exec_.follow_inputs_to(*gpu);
  }
}

void Result::choose_device() {
  if (std::exchange(has_device_, true) || exec_.works_on_device_tables()) return;
  if (const std::optional<int> gpu = gpu_for_files(*op_, exec_)) exec_.follow_inputs_to(*gpu);
}

std::optional<int> Result::gpu() {
  choose_device();
  return exec_.works_on_device_tables() && op_->gives_device_rows() ? exec_.gpu() : std::nullopt;
}

std::int64_t Result::estimated_rows() const {
  const std::uint64_t rows = op_->estimated_rows();
  return static_cast<std::int64_t>(std::min(rows, exec_.bounds().limit.value_or(rows)));
}

void Result::feed(ExecutionContext& consumer) {
  if (!std::exchange(feeds_another_, true)) exec_.feed(consumer);
  connect_inputs();
}

void Result::connect_inputs() {
  if (std::exchange(is_connected_, true)) return;
  exec_.expect_to_hold_rows(op_->holds_rows());
  for (const SourcePtr& input : op_->inputs()) connect(*input, exec_);
}

Scheduler& Result::start(bool count_only) {
  if (scheduler_) return *scheduler_;
  connect_inputs();
  choose_device();
  Pipelines rows = op_->start(exec_, count_only);
  if (gpu() && device_stage_) rows = through(std::move(rows), device_stage_);
  return scheduler_.emplace(std::move(rows), exec_.workers(), op_->ordered() && !count_only,
                            exec_.bounds().limit);
}

void Result::run(const std::function<void()>& work) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    work();
  } catch (...) {
    failure_ = std::make_exception_ptr(current_error());
    scheduler_.reset();
    std::rethrow_exception(failure_);
  }
}

void Result::drain_while(BlockSize size, const Sink& sink,
                         const std::function<bool()>& wants_more) {
  // A consumer may have started the plan, and left the rest.
  const auto on_host = [&, download = Transfer()](Batches block, std::uint64_t rows_before) {
    std::ranges::transform(block, block.begin(), download);
    return sink(std::move(block), rows_before);
  };
  drain_in_place(size, gpu() ? on_host : sink, wants_more);
}

void Result::drain_in_place(BlockSize size, const Sink& sink,
                            const std::function<bool()>& wants_more) {
  run([&] {
    Scheduler& scheduler = start(false);
    const Batches waiting(unread_.begin(), unread_.end());
    unread_.clear();
    if (!waiting.empty()) sink(waiting, 0)();
    const std::uint64_t already_read = scheduler.rows_taken() - rows_in(waiting);
    const auto counting = [&](Batches block, std::uint64_t rows_before) {
      exec_.profile().count_result(rows_in(block));
      return sink(std::move(block), rows_before - already_read);
    };
    scheduler.drain_while(size, counting, wants_more);
  });
}

BlockSize Result::block_size(std::optional<std::int64_t> rows) const {
  const Limits& limits = exec_.limits();
  if (!rows) return {limits.block_rows, limits.block_bytes};
  // A size that the user asks for is cut short only to keep within memory.
  return {*rows,
          std::max(limits.block_bytes, limits.partition_bytes / 8 / exec_.workers().count())};
}

void Result::drain(const Sink& sink, std::optional<std::int64_t> block_rows) {
  drain_while(block_size(block_rows), sink, [] { return true; });
}

void Result::drain_on_gpu(const Sink& sink, std::optional<std::int64_t> block_rows,
                          std::int64_t device_bytes) {
  BlockSize size = block_size(block_rows);
  size = {block_rows.value_or(exec_.limits().gpu_block_rows),
          std::min(size.bytes, device_bytes / 16 / exec_.workers().count() + 1)};
  // The scheduler cuts a batch only by its rows.
  device_stage_ = [size](const BatchPtr& batch) {
    return in_slices(batch, download_rows(*batch, size),
                     [](const BatchPtr& part) { return Step{part}; });
  };
  drain_in_place(size, sink, [] { return true; });
}

Pipelines Result::pipelines_for(const ExecutionContext& consumer, bool count_only,
                                std::vector<ValueRange> wanted) {
  const Limits& limits = exec_.limits();
  const bool has_limit = exec_.bounds().limit.has_value();
  run([&] {
    skip_outside(wanted);
    start(count_only);
  });
  failure_ = std::make_exception_ptr(Error(
      ErrorKind::wrong_call, "these rows are another call's input, and cannot be read again"));
  Task waiting = task_of(step_of(Batches(unread_.begin(), unread_.end())));
  unread_.clear();
  co_yield std::move(waiting);

  // Only its own scheduler can keep to its limit, or to fewer threads.
  const BlockSize round{gpu() ? limits.gpu_table_rows : limits.block_rows, limits.block_bytes};
  Pipelines rows = has_limit || exec_.workers().count() < consumer.workers().count()
                       ? scheduler_->in_rounds(round, step_of)
                       : scheduler_->rest();
  const Stage counting = [this](const BatchPtr& batch) {
    exec_.workers().throw_if_stopped();
    exec_.profile().count_result(batch->num_rows());
    return Step{batch};
  };
  co_yield through(std::move(rows), counting);
  failure_ = nullptr;
}

arrow::Status Result::ReadNext(BatchPtr* batch) {
  *batch = nullptr;
  try {
    if (unread_.empty() || failure_) {
      drain_while({exec_.limits().block_rows, exec_.limits().block_bytes}, appending_to(unread_),
                  [] { return false; });
    }
  } catch (const Error& error) {
    return status_of(error);
  }
  if (unread_.empty()) return arrow::Status::OK();
  *batch = std::move(unread_.front());
  unread_.pop_front();
  // A GPU's batches come longer.
  if (const std::int64_t most = exec_.limits().batch_rows; (*batch)->num_rows() > most) {
    unread_.push_front((*batch)->Slice(most));
    *batch = (*batch)->Slice(0, most);
  }
  return arrow::Status::OK();
}

std::shared_ptr<arrow::Table> Result::to_table() {
  Batches batches;
  drain(appending_to(batches));
  return unwrap(arrow::Table::FromRecordBatches(schema_, batches));
}

DeviceTable Result::to_device() {
  const Limits& limits = exec_.limits();
  choose_device();
  DeviceRows rows{exec_.gpu() ? *exec_.gpu() : current_gpu(), device_schema(*schema_), {}};
  const std::unique_ptr<TableBackend> tables = table_backend(limits, rows.gpu);
  leave_rows_in_place();
  const auto upload = [&](Batches block, std::uint64_t) {
    return appending_to(rows.batches)(upload_block(std::move(block), rows.schema, *tables), 0);
  };
  drain_in_place({limits.gpu_table_rows, limits.gpu_probe_bytes}, upload, [] { return true; });
  return std::move(rows).table();
}

std::uint64_t Result::count() {
  run([&] { start(true); });
  std::uint64_t rows = 0;
  drain([&](const Batches& block, std::uint64_t) -> Commit {
    return [&, more = rows_in(block)] { rows += more; };
  });
  return rows;
}

std::string Result::explain() {
  choose_device();
  std::string plan = op_->explain(exec_);
  if (op_->explains_all()) return plan;
  const auto& [limit, max_rows] = exec_.bounds();
  for (const auto& field : schema_->fields()) plan += "  column   " + field->ToString() + "\n";
  if (limit) plan += "  limit    " + counted(*limit, "row") + "\n";
  if (max_rows) plan += "  fail     past " + counted(*max_rows, "row") + "\n";
  std::vector<SourcePtr> inputs = op_->inputs();
  inputs.erase(std::ranges::unique(inputs).begin(), inputs.end());
  for (const SourcePtr& input : inputs) {
    std::istringstream lines(input->producer() ? input->producer()->explain() : "");
    const char* margin = "  input    ";
    for (std::string line; std::getline(lines, line);)
      plan.append(std::exchange(margin, "           ")).append(line).append("\n");
  }
  return plan;
}

}  // namespace tenon::detail
