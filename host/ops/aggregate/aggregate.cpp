#include "host/ops/aggregate/aggregate.hpp"

#include <mutex>

#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/column/sizes.hpp"
#include "host/column/type_family.hpp"
#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/result.hpp"
#include "host/exec/plan/scan.hpp"
#include "host/exec/plan/sink.hpp"
#include "host/ops/aggregate/by_partition.hpp"
#include "host/ops/aggregate/group_table.hpp"
#include "host/ops/common/device_side.hpp"
#include "host/ops/expr/device_projection.hpp"

namespace tenon::detail::expr {
namespace {

/// The groups of some rows, on one thread.
class Aggregator {
 public:
  Aggregator(const Exprs& keys, const std::vector<Measure>& measures)
      : keys_(keys), schema_(grouped_schema(keys, measures)), key_chunks_(keys.size()) {
    for (const Measure& measure : measures) accumulators_.push_back(Accumulator::of(measure));
  }

  Row groups() const { return keys_.empty() ? 1 : table_.size(); }
  /// Otherwise keys come in runs, or only once, and a larger table would gain nothing.
  bool meets_old_keys() const { return meets_old_keys_; }
  std::int64_t bytes() const {
    std::int64_t bytes = table_.bytes() + key_bytes_;
    for (const auto& accumulator : accumulators_) bytes += accumulator->bytes();
    return bytes;
  }

  void add(const arrow::RecordBatch& rows) {
    const Row known = groups();
    const Vector<Row> numbers = number(rows);
    const auto is_known = [known](Row group) { return group < known; };
    meets_old_keys_ =
        groups() == known || std::ranges::count_if(numbers, is_known) * 32 > rows.num_rows();
    for (const auto& accumulator : accumulators_) accumulator->add(rows, numbers, groups());
  }

  /// Once there has been a batch.
  BatchPtr finish() && {
    arrow::ArrayVector columns;
    for (std::size_t i = 0; i < keys_.size(); ++i)
      columns.push_back(
          as_type(flatten(std::move(key_chunks_[i]), keys_[i]->type), keys_[i]->type));
    for (const auto& accumulator : accumulators_) columns.push_back(accumulator->finish());
    return arrow::RecordBatch::Make(schema_, groups(), std::move(columns));
  }

 private:
  Vector<Row> number(const arrow::RecordBatch& rows) {
    if (keys_.empty()) {
      const Vector<Row> zeros(rows.num_rows());
      std::ranges::fill(zeros, 0);
      return zeros;
    }
    arrow::ArrayVector keys;
    for (const Expr& key : keys_)
      keys.push_back(as_type(rows.GetColumnByName(key->name), key->type));
    const GroupTable::Numbered numbered = table_.number(keys, rows.num_rows());
    for (std::size_t i = 0; i < keys.size() && !numbered.firsts.empty(); ++i) {
      const ArrayPtr& fresh = key_chunks_[i].emplace_back(gather(keys[i], {numbered.firsts}));
      key_bytes_ += byte_size(*fresh->data(), 0, fresh->length());
    }
    return numbered.groups;
  }

  Exprs keys_;
  SchemaPtr schema_;
  GroupTable table_;
  std::vector<arrow::ArrayVector> key_chunks_;
  std::int64_t key_bytes_ = 0;
  bool meets_old_keys_ = true;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
};

BatchPtr summarised_on_device(const arrow::RecordBatch& rows, const GroupBy& group_by,
                              const TableBackend& tables) {
  const auto values = [&](const Expr& one) {
    return one ? tables.upload()(rows.GetColumnByName(one->name)) : nullptr;
  };
  arrow::ArrayVector keys;
  std::ranges::transform(group_by.keys, std::back_inserter(keys), values);
  std::vector<DeviceMeasure> measures;
  measures.reserve(group_by.measures.size());
  for (const Measure& one : group_by.measures)
    measures.push_back({one.function, values(one.operand), one.column->type});
  std::optional<arrow::ArrayVector> groups = tables.aggregate(keys, measures, rows.num_rows());
  if (!groups) return nullptr;
  const SchemaPtr schema = grouped_schema(group_by.keys, group_by.measures);
  for (int i = 0; ArrayPtr & one : *groups) one = as_type(one, schema->field(i++)->type());
  return arrow::RecordBatch::Make(schema, groups->front()->length(), *groups);
}

/// A holistic measure is taken only at the end, and until then its operand is a key.
class AggregateOperator final : public Operator, ByPartition {
 public:
  AggregateOperator(SourcePtr input, GroupBy group_by)
      : input_(std::move(input)), group_by_(std::move(group_by)), partial_{group_by_.keys} {
    const Expr weight = column("_row", arrow::int64());
    for (Measure& measure : group_by_.measures) {
      if (!measure.is_holistic()) {
        partial_.measures.push_back(measure);
      } else if (!columns_of(partial_.keys).contains(measure.operand)) {
        partial_.keys.push_back(measure.operand);
      }
      if (measure.function == "quantile") measure.weight = weight;
    }
    if (std::ranges::count(group_by_.measures, weight, &Measure::weight) > 0)
      partial_.measures.push_back({weight, "count_all"});
  }

  std::string name() const override {
    return group_by_.keys.empty() ? "aggregate" : "aggregate by " + text_of(group_by_.keys);
  }
  SchemaPtr schema() const override { return grouped_schema(group_by_.keys, group_by_.measures); }
  std::vector<SourcePtr> inputs() const override { return {input_}; }

  void skip_outside(const std::vector<ValueRange>& wanted) override {
    for (const ValueRange& range : wanted) {
      if (range.column < std::ssize(group_by_.keys))
        wanted_.push_back(
            range.for_column(input_->schema()->GetFieldIndex(group_by_.keys[range.column]->name)));
    }
  }

  Pipelines start(ExecutionContext& exec, bool /*count_only*/) override {
    exec.profile().name_device("cpu");
    if (schema()->num_fields() == 0) {
      co_yield task_of(step_of(Batches(1, counted_rows(1))));
      co_return;
    }
    const ColumnList columns = all_columns(*partial_schema());
    KeyedInput partials{store_for("groups", partial_schema(), exec), columns, columns};
    partials.keys.resize(group_by_.keys.size());
    const bool uses_device = exec.works_on_device_tables() && input_->gives_device_rows() &&
                             !columns_read().empty() && suits_device(group_by_);
    if (uses_device) {
      reduce_on_device(static_cast<Store&>(*partials.source), exec);
    } else {
      reduce(static_cast<Store&>(*partials.source), exec);
    }
    co_yield each_partition(std::move(partials), exec);
  }

 private:
  /// A key stands as words and as it came, in vectors that grow by doubling.
  std::int64_t bytes_to_process(Extent extent) const override {
    return 5 * extent.bytes + extent.rows * (48 + 48 * std::ssize(group_by_.measures));
  }

  BatchPtr process(const Batches& rows, ExecutionContext& exec) const override {
    const auto timer = exec.time("aggregate");
    return summarised(rows, group_by_.keys, merging(group_by_.measures));
  }

  SchemaPtr partial_schema() const { return grouped_schema(partial_.keys, partial_.measures); }

  /// Only each batch's groups leave the GPU.
  void reduce_on_device(Store& partials, ExecutionContext& exec) const {
    Placement({}, {}, exec).started_backend();
    const std::unique_ptr<TableBackend> tables = table_backend(exec.limits(), *exec.gpu());
    const auto on_device = [&](const BatchPtr& batch) {
      const auto timer = exec.time("aggregate", batch->num_rows());
      return summarised_on_device(*batch, partial_, *tables);
    };
    const Stage on_host = [&](const BatchPtr& batch) {
      return Step{summarised({batch}, partial_.keys, partial_.measures)};
    };
    const Stage stage = preferring_device(on_device, on_host, "aggregates", exec);
    // A batch's groups must fit the host too.
    const std::int64_t host_rows =
        partial_.keys.empty() ? exec.limits().gpu_table_rows : exec.room() / 256 + 1;
    const DeviceScan scan{.columns = columns_read(),
                          .most_rows = std::min(window_rows(64, *tables, exec), host_rows),
                          .wanted = wanted_};
    materialize(through(scan_in_place(*input_, scan, *tables, exec, step_of), stage), partials,
                exec);
  }

  void reduce(Store& partials, ExecutionContext& exec) {
    const Limits& limits = exec.limits();
    const std::int64_t workers = exec.workers().count();
    const std::int64_t share =
        partial_.keys.empty() ? 0 : std::min(exec.room() / 8 / workers, limits.block_bytes);
    const MemoryReservation states = exec.reserve(2 * workers * share);
    const Sink store = store_sink(partials, exec);

    const Sink reduce_block = [&](const Batches& block, std::uint64_t) {
      const auto timer = exec.time("aggregate", rows_in(block));
      if (block.front()->num_columns() == 0) return store({counted(rows_in(block))}, 0);
      Aggregator own = take_idle();
      for (const BatchPtr& batch : block) own.add(*batch);
      if (own.groups() >= (own.meets_old_keys() ? limits.block_rows : limits.batch_rows / 2) ||
          own.bytes() > std::max<std::int64_t>(share, 1024))
        return store({std::move(own).finish()}, 0);
      const std::scoped_lock lock(mutex_);
      idle_.push_back(std::move(own));
      return store({}, 0);
    };
    const ColumnList read = columns_read();
    // A block is one batch, so that the worker that made it takes it.
    Scheduler(read.empty() ? count_rows(*input_, exec) : scan_rows(*input_, read, exec, wanted_),
              exec.workers(), false)
        .drain({limits.block_rows, 1}, reduce_block);
    for (Aggregator& rest : std::exchange(idle_, {})) store({std::move(rest).finish()}, 0)();
  }

  ColumnList columns_read() const {
    Exprs used = partial_.keys;
    for (const Measure& measure : partial_.measures) {
      if (measure.operand) used.push_back(measure.operand);
    }
    return columns_used(*input_->schema(), used);
  }

  Aggregator take_idle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return {partial_.keys, partial_.measures};
    Aggregator last = std::move(idle_.back());
    idle_.pop_back();
    return last;
  }

  /// The partial result of rows that have no column.
  BatchPtr counted(std::uint64_t rows) const {
    const ArrayPtr count = as_array(arrow::Datum(static_cast<std::int64_t>(rows)), 1);
    return arrow::RecordBatch::Make(grouped_schema({}, partial_.measures), 1,
                                    arrow::ArrayVector(partial_.measures.size(), count));
  }

  SourcePtr input_;
  GroupBy group_by_;
  GroupBy partial_;
  std::vector<ValueRange> wanted_;
  std::mutex mutex_;
  std::vector<Aggregator> idle_;
};

}  // namespace

SchemaPtr grouped_schema(const Exprs& keys, const std::vector<Measure>& measures) {
  arrow::FieldVector fields;
  for (const Expr& key : keys) fields.push_back(arrow::field(key->name, key->type));
  for (const Measure& measure : measures)
    fields.push_back(arrow::field(measure.column->name, measure.column->type));
  return arrow::schema(std::move(fields));
}

bool suits_device(const GroupBy& group_by) {
  const auto suits = [](const Measure& measure) {
    const TypePtr& type = measure.column->type;
    if (measure.operand && !fits_device(measure.operand->type)) return false;
    if (measure.function == "min" || measure.function == "max")
      return family_of(type) > Family::null && family_of(type) < Family::interval;
    return measure.function.starts_with("count") || measure.is_holistic() ||
           (measure.function == "sum" && type->id() != arrow::Type::DECIMAL256);
  };
  return std::ranges::all_of(group_by.measures, suits);
}

BatchPtr summarised(const Batches& rows, const Exprs& keys, const std::vector<Measure>& measures) {
  Aggregator all(keys, measures);
  for (const BatchPtr& batch : rows) all.add(*batch);
  return std::move(all).finish();
}

BatchPtr summarised(const arrow::RecordBatch& rows, std::span<const Row> groups, Row count,
                    const std::vector<Measure>& measures) {
  arrow::ArrayVector columns;
  for (const Measure& measure : measures) {
    const std::unique_ptr<Accumulator> accumulator = Accumulator::of(measure);
    accumulator->add(rows, groups, count);
    columns.push_back(accumulator->finish());
  }
  return arrow::RecordBatch::Make(grouped_schema({}, measures), count, std::move(columns));
}

std::vector<Measure> merging(std::vector<Measure> measures) {
  for (Measure& measure : measures) {
    if (measure.is_holistic()) continue;
    if (measure.function.starts_with("count")) measure.function = "sum";
    measure.operand = measure.column;
  }
  return measures;
}

std::shared_ptr<Rows> aggregate_within(const Limits& limits, SourcePtr input, GroupBy group_by,
                                       const Context& context) {
  return std::make_shared<Result>(
      std::make_unique<AggregateOperator>(std::move(input), std::move(group_by)), context, limits);
}

}  // namespace tenon::detail::expr
