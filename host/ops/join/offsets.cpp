#include "host/ops/join/offsets.hpp"

#include <arrow/builder.h>

#include <cmath>

#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/result.hpp"
#include "host/ops/common/assembler.hpp"
#include "host/ops/common/device_assembler.hpp"

namespace tenon::detail {
namespace {

/// The product of a side's rows and the offsets, as a join's pairs.
class AtOffsets final : public Operator {
 public:
  AtOffsets(Side side, ColumnList read, ArrayPtr offsets)
      : side_(std::move(side)), read_(std::move(read)), offsets_(std::move(offsets)) {
    std::vector<ResultColumn> columns;
    for (const int column : all_columns(*side_.source->schema())) {
      const auto& field = side_.source->schema()->field(column);
      const bool is_read = std::ranges::count(read_, column) > 0;
      columns.push_back({is_read ? field : arrow::field(field->name(), arrow::null()),
                         is_read ? column : no_column});
    }
    columns.push_back({.field = arrow::field("offset", offsets_->type()), .right = 0});
    layout_.emplace(std::move(columns));
  }

  std::string name() const override { return std::to_string(offsets_->length()) + " offsets"; }
  SchemaPtr schema() const override { return layout_->schema(); }
  std::vector<SourcePtr> inputs() const override { return {side_.source}; }
  bool ordered() const override { return side_.source->ordered(); }
  bool holds_rows() const override { return false; }
  bool gives_device_rows() const override { return true; }
  std::int64_t estimated_rows() const override {
    return Operator::estimated_rows() * offsets_->length();
  }

  Pipelines start(ExecutionContext& exec, bool /*count_only*/) override {
    return exec.works_on_device_tables() ? on_device(exec) : on_host(exec);
  }

 private:
  Pairs pairs_of(std::int64_t rows) const {
    const std::size_t each = offsets_->length();
    Pairs pairs{Vector<Row>(rows * each), Vector<Row>(rows * each)};
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      pairs.probe[i] = i / each;
      pairs.build[i] = i % each;
    }
    return pairs;
  }

  /// Calls `repeat` on slices that will have at most so many rows.
  Stage sliced(std::int64_t rows, const Stage& repeat) const {
    return [repeat, most = std::max<std::int64_t>(rows / offsets_->length(), 1)](
               const BatchPtr& batch) { return in_slices(batch, most, repeat); };
  }

  Pipelines on_host(ExecutionContext& exec) const {
    exec.profile().name_device("cpu");
    const Assembler assembler(*layout_, false, {{offsets_}, offsets_->length()}, false, exec);
    const Stage stage = sliced(exec.limits().batch_rows, [&](const BatchPtr& batch) {
      return assembler.assemble(assembler.prepare(side_.flatten({batch}, read_, exec.limits())),
                                pairs_of(batch->num_rows()));
    });
    co_yield through(scan_rows(*side_.source, read_, exec), stage);
  }

  Pipelines on_device(ExecutionContext& exec) const {
    Placement({}, {}, exec).started_backend();
    const std::unique_ptr<TableBackend> tables = table_backend(exec.limits(), *exec.gpu());
    const Columns offsets{{tables->upload()(offsets_)}, offsets_->length()};
    const DeviceAssembler assembler(*layout_, false, offsets, false, *tables, exec);
    const std::int64_t most =
        std::min(exec.limits().gpu_window_rows, window_rows(64, *tables, exec));
    const Pairs pairs = pairs_of(most / offsets.rows + 1);
    const auto uploaded = [&](const Vector<Row>& rows) {
      return RowMap{
          tables->upload()(std::make_shared<arrow::UInt32Array>(rows.size(), rows.buffer()))};
    };
    const PairMaps maps{uploaded(pairs.probe), uploaded(pairs.build)};
    const Stage stage = sliced(most, [&](const BatchPtr& batch) {
      const Columns rows = flatten_on_device(side_, {batch}, read_, *tables);
      const PairMaps own = ListedPairs(maps).expand(0, rows.rows * offsets.rows);
      return Step{.next = {assembler.assemble(&rows, std::make_shared<ListedPairs>(own))}};
    });
    co_yield through(scan_where_they_are(*side_.source, read_, exec), stage);
  }

  Side side_;
  ColumnList read_;
  ArrayPtr offsets_;
  std::optional<Layout> layout_;
};

/// The coarsest that holds them all.
std::pair<TypePtr, long double> duration_for(const std::vector<Distance>& offsets) {
  long double tick = 1e9;
  for (const auto unit : arrow::TimeUnit::values()) {
    const auto is_whole = [=](const Distance& one) { return std::fmod(one.amount, tick) == 0; };
    if (unit == arrow::TimeUnit::NANO || std::ranges::all_of(offsets, is_whole))
      return {arrow::duration(unit), tick};
    tick /= 1000;
  }
  return {};
}

}  // namespace

ArrayPtr offsets_in(const std::vector<Distance>& offsets, kernels::TimeUnit unit) {
  const auto [type, tick] = unit.nanoseconds != 0
                                ? duration_for(offsets)
                                : std::pair<TypePtr, long double>(arrow::int64(), 1);
  arrow::DoubleBuilder reals;
  arrow::Int64Builder ticks;
  for (const Distance& offset : offsets) {
    kernels::TimeOptions::require_suitable(offset, unit);
    const long double amount = offset.amount / tick;
    require_call(unit.floating || (amount == std::floor(amount) && std::abs(amount) < 0x1p63L),
                 option("offsets") + " must be whole for these times, and below 2^63");
    check(unit.floating ? reals.Append(static_cast<double>(amount))
                        : ticks.Append(static_cast<std::int64_t>(amount)));
  }
  return unit.floating ? unwrap(reals.Finish()) : unwrap(unwrap(ticks.Finish())->View(type));
}

Side at_offsets(Side side, const ColumnList& read, const ArrayPtr& offsets,
                ExecutionContext& exec) {
  const auto rows = std::make_shared<Result>(std::make_unique<AtOffsets>(side, read, offsets),
                                             exec.for_input(), exec.limits());
  side.second_time = side.source->schema()->num_fields();
  side.derived.emplace(side.second_time, no_column);
  side.source = result_source(rows, side.source->name());
  return side;
}

}  // namespace tenon::detail
