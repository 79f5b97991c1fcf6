#include "host/engine/result.hpp"

#include <arrow/table.h>

#include <algorithm>

namespace tenon::detail {
namespace {

template <class Container>
Consumer appending_to(Container& container) {
  return [&container](Batches block) -> Commit {
    return [&container, block = std::move(block)] {
      container.insert(container.end(), block.begin(), block.end());
    };
  };
}

}  // namespace

std::uint64_t rows_in(const Batches& batches) {
  std::uint64_t rows = 0;
  for (const BatchPtr& batch : batches) rows += batch->num_rows();
  return rows;
}

BatchPtr counted_rows(std::uint64_t rows) {
  return arrow::RecordBatch::Make(arrow::schema(arrow::FieldVector{}),
                                  static_cast<std::int64_t>(rows), arrow::ArrayVector{});
}

Result::Result(std::unique_ptr<Operator> plan, const Context& context, const Limits& limits,
               RowBounds bounds)
    : run_(context, limits, bounds), plan_(std::move(plan)), schema_(plan_->schema()) {}

void Result::with_flows(bool count_only, const std::function<bool(Flow&)>& use) {
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!flow_) {
      ordered_ = plan_->ordered() && !count_only;
      flow_.emplace(plan_->start(run_, count_only), run_.workers(), ordered_, run_.bounds().limit);
    }
    while (use(*flow_) && !ended_) {
      const std::uint64_t allowed = flow_->rows_allowed();
      std::optional<Task> next = allowed > 0 ? plan_->next_phase(run_) : std::nullopt;
      ended_ = !next;
      if (next) flow_.emplace(std::move(*next), run_.workers(), ordered_, allowed);
    }
  } catch (...) {
    failure_ = std::make_exception_ptr(current_error());
    flow_.reset();
    std::rethrow_exception(failure_);
  }
}

Consumer Result::reporting(Consumer consume) {
  return [this, consume = std::move(consume)](Batches block) {
    run_.report(0, rows_in(block));
    return consume(std::move(block));
  };
}

arrow::Status Result::ReadNext(BatchPtr* batch) {
  *batch = nullptr;
  try {
    with_flows(false, [&](Flow& flow) {
      if (!unread_.empty()) return false;
      const Limits& limits = run_.limits();
      flow.advance({limits.block_rows, limits.block_bytes}, reporting(appending_to(unread_)));
      return unread_.empty();
    });
  } catch (const Error& error) {
    return status_of(error);
  }
  if (!unread_.empty()) {
    *batch = std::move(unread_.front());
    unread_.pop_front();
  }
  return arrow::Status::OK();
}

void Result::drain(const Consumer& consume) {
  with_flows(false, [&](Flow& flow) {
    if (!unread_.empty()) consume({unread_.begin(), unread_.end()})();
    unread_.clear();
    flow.drain({run_.limits().block_rows, run_.limits().block_bytes}, reporting(consume));
    return true;
  });
}

std::shared_ptr<arrow::Table> Result::to_table() {
  Batches batches;
  drain(appending_to(batches));
  return unwrap(arrow::Table::FromRecordBatches(schema_, batches));
}

std::uint64_t Result::count() {
  with_flows(true, [](Flow&) { return false; });
  std::uint64_t rows = 0;
  drain(
      [&](const Batches& block) -> Commit { return [&, more = rows_in(block)] { rows += more; }; });
  return rows;
}

std::string Result::explain() {
  std::string plan = plan_->explain(run_);
  const auto& [limit, max_rows] = run_.bounds();
  for (const auto& field : schema_->fields()) plan += "  column   " + field->ToString() + "\n";
  if (limit) plan += "  limit    " + std::to_string(*limit) + " rows\n";
  if (max_rows) plan += "  fail     past " + std::to_string(*max_rows) + " rows\n";
  return plan;
}

}  // namespace tenon::detail
