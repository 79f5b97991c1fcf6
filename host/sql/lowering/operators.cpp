#include "host/sql/lowering/operators.hpp"

#include "host/exec/plan/result.hpp"
#include "host/exec/plan/scan.hpp"

namespace tenon::detail::sql {
namespace {

class UnionOperator final : public Operator {
 public:
  explicit UnionOperator(std::vector<SourcePtr> inputs) : inputs_(std::move(inputs)) {}

  std::string name() const override { return "union"; }
  SchemaPtr schema() const override { return inputs_[0]->schema(); }
  std::vector<SourcePtr> inputs() const override { return inputs_; }
  bool ordered() const override { return std::ranges::all_of(inputs_, &Source::ordered); }
  bool holds_rows() const override { return false; }
  void skip_outside(const std::vector<ValueRange>& wanted) override {
    std::ranges::copy(wanted, std::back_inserter(wanted_));
  }

  Pipelines start(ExecutionContext& exec, bool count_only) override {
    exec.profile().name_device("cpu");
    for (const SourcePtr& input : inputs_) {
      Pipelines rows = count_only ? count_rows(*input, exec)
                                  : scan_rows(*input, all_columns(*schema()), exec, wanted_);
      co_yield std::move(rows);
    }
  }

 private:
  std::vector<SourcePtr> inputs_;
  std::vector<ValueRange> wanted_;
};

class OffsetOperator final : public Operator {
 public:
  OffsetOperator(SourcePtr input, std::uint64_t skipped)
      : input_(std::move(input)), skipped_(skipped) {}

  std::string name() const override { return "offset " + std::to_string(skipped_); }
  SchemaPtr schema() const override { return input_->schema(); }
  std::vector<SourcePtr> inputs() const override { return {input_}; }
  bool ordered() const override { return input_->ordered(); }
  bool holds_rows() const override { return false; }

  Pipelines start(ExecutionContext& exec, bool /*count_only*/) override {
    exec.profile().name_device("cpu");
    Scheduler rows(scan_rows(*input_, all_columns(*schema()), exec), exec.workers(), ordered());
    Batches kept;
    std::atomic<bool> has_skipped = false;
    const Sink skip = [&](Batches block, std::uint64_t first) -> Commit {
      if (first + rows_in(block) >= skipped_) has_skipped = true;
      return [&, block = std::move(block), first]() mutable {
        for (const BatchPtr& batch : block) {
          if (first + batch->num_rows() > skipped_)
            kept.push_back(
                batch->Slice(static_cast<std::int64_t>(skipped_ - std::min(first, skipped_))));
          first += batch->num_rows();
        }
      };
    };
    rows.drain_while({exec.limits().batch_rows, 1}, skip, [&] { return !has_skipped; });
    Task first = task_of(step_of(kept));
    co_yield std::move(first);
    co_yield rows.rest();
  }

 private:
  SourcePtr input_;
  std::uint64_t skipped_;
};

}  // namespace

std::shared_ptr<Rows> union_within(const Limits& limits, std::vector<SourcePtr> inputs,
                                   const Context& context) {
  return std::make_shared<Result>(std::make_unique<UnionOperator>(std::move(inputs)), context,
                                  limits);
}

std::shared_ptr<Rows> offset_within(const Limits& limits, SourcePtr input, std::uint64_t skipped,
                                    const Context& context) {
  return std::make_shared<Result>(std::make_unique<OffsetOperator>(std::move(input), skipped),
                                  context, limits);
}

}  // namespace tenon::detail::sql
