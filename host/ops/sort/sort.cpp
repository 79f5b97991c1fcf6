#include "host/ops/sort/sort.hpp"

#include <arrow/compute/api_vector.h>
#include <arrow/compute/expression.h>
#include <arrow/compute/function.h>

#include "host/column/sizes.hpp"
#include "host/exec/plan/result.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/exec/spill/merge.hpp"
#include "host/ops/expr/functions.hpp"
#include "kernels/portable/search.hpp"

namespace tenon::detail::expr {
namespace {

namespace cp = arrow::compute;

/// Arrow puts NaN and then null last, whatever the direction, so a key may need flags before it.
RowOrder order_by(const std::vector<SortKey>& keys) {
  std::vector<std::pair<Expr, const char*>> columns;  // a value, and a function of it or null
  cp::SortOptions options;
  for (const auto& [key, descending, nulls_first] : keys) {
    const auto add = [&, value = plain(key)](const char* function, bool reversed) {
      options.sort_keys.emplace_back(
          std::to_string(columns.size()),
          reversed ? cp::SortOrder::Descending : cp::SortOrder::Ascending);
      columns.emplace_back(value, function);
    };
    if (nulls_first) add("is_null", true);
    if (descending && family_of(key) == Family::floating) add("is_nan", true);
    add(nullptr, descending);
  }
  const auto keys_of = [columns](const BatchPtr& rows) {
    BatchPtr all = counted_rows(rows->num_rows());
    for (const auto& [value, function] : columns) {
      const ArrayPtr values = evaluate(value, rows);
      all = with_column(*all, std::to_string(all->num_columns()),
                        function ? compute(function, {values}).make_array() : values);
    }
    return all;
  };
  const auto sort = [options](const BatchPtr& all) {
    const ArrayPtr indices = compute("sort_indices", {all}, &options).make_array();
    const Vector<Row> order(indices->length());
    std::ranges::copy(indices->data()->GetSpan<std::uint64_t>(1, indices->length()), order.begin());
    return order;
  };
  return {keys_of, sort};
}

class SortOperator final : public Operator {
 public:
  SortOperator(SourcePtr input, Sort sort)
      : input_(std::move(input)), sort_(std::move(sort)), order_(order_by(sort_.keys)) {}

  std::string name() const override { return "sort"; }
  SchemaPtr schema() const override { return input_->schema(); }
  std::vector<SourcePtr> inputs() const override { return {input_}; }
  bool ordered() const override { return true; }

  Pipelines start(ExecutionContext& exec, bool /*count_only*/) override {
    exec.profile().name_device("cpu");
    StorePtr rows = collect(exec);
    release_freed_memory(exec);
    const Extent extent = rows->extent(all_columns(*schema()));
    const std::int64_t runs =
        1 + std::max(bytes_to_sort(extent) / exec.room(), extent.rows / exec.limits().build_rows);
    if (runs == 1) {
      co_yield in_order(std::move(rows), exec);
      co_return;
    }
    Merge merge(schema(), order_, exec);
    const std::int64_t run_rows = kernels::tiles_for(extent.rows, runs);
    std::vector<StorePtr> parts;
    for (std::int64_t first = 0; first < extent.rows; first += run_rows)
      parts.push_back(rows->part(first, run_rows));
    rows = nullptr;
    for (StorePtr& part : parts) merge.add_run(in_order(std::move(part), exec));
    co_yield merge.finish(schema());
  }

 private:
  /// Twice the peak, as the pool keeps much of what it gets back.
  static std::int64_t bytes_to_sort(Extent extent) { return 2 * peak_bytes(extent); }

  /// Where few rows are wanted, each block gives only its own first ones.
  StorePtr collect(ExecutionContext& exec) const {
    StorePtr rows = store_for("rows to sort", schema(), exec);
    const auto keep_best = [&](Batches block, std::uint64_t) {
      if (sort_.top && *sort_.top < rows_in(block) / 2) {
        const BatchPtr all = concatenate(block);
        block = {select_columns(*take_rows(*all, order_of(all, exec).first(*sort_.top)), schema())};
      }
      return store_sink(*rows, exec)(std::move(block), 0);
    };
    Scheduler(scan_rows(*input_, all_columns(*schema()), exec), exec.workers(), false)
        .drain({exec.limits().block_rows, exec.limits().block_bytes}, keep_best);
    return rows;
  }

  Pipelines in_order(StorePtr rows, ExecutionContext& exec) const {
    const MemoryReservation reservation =
        exec.reserve(bytes_to_sort(rows->extent(all_columns(*schema()))));
    const BatchPtr all = concatenate(batches_in(*std::exchange(rows, nullptr)));
    const Vector<Row> order = order_of(all, exec);
    const std::size_t step = exec.limits().batch_rows_for(byte_size(*all) / (all->num_rows() + 1));
    Task gathers = parallel_tasks(kernels::tiles_for(order.size(), step), [&](std::uint64_t i) {
      const auto picks = order.subspan(i * step, std::min(step, order.size() - i * step));
      return Step{select_columns(*take_rows(*all, picks), schema())};
    });
    co_yield std::move(gathers);
  }

  Vector<Row> order_of(const BatchPtr& rows, ExecutionContext& exec) const {
    return exec.timed("sort", rows->num_rows(), [&] { return order_.sort(order_.keys(rows)); });
  }

  SourcePtr input_;
  Sort sort_;
  RowOrder order_;
};

}  // namespace

Vector<Row> sort_order(const BatchPtr& rows, const std::vector<SortKey>& keys) {
  const RowOrder order = order_by(keys);
  return order.sort(order.keys(rows));
}

std::shared_ptr<Rows> sort_within(const Limits& limits, SourcePtr input, Sort sort,
                                  const Context& context) {
  return std::make_shared<Result>(std::make_unique<SortOperator>(std::move(input), std::move(sort)),
                                  context, limits);
}

}  // namespace tenon::detail::expr
