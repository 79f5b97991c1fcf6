#include "host/ops/expr/projection.hpp"

#include <arrow/scalar.h>

#include "host/exec/plan/device_rows.hpp"
#include "host/exec/plan/device_scan.hpp"
#include "host/exec/plan/placement.hpp"
#include "host/exec/plan/result.hpp"
#include "host/ops/common/device_filter.hpp"
#include "host/ops/expr/casts.hpp"
#include "host/ops/expr/device_condition.hpp"
#include "host/ops/expr/device_projection.hpp"

namespace tenon::detail::expr {
namespace {

/// What a comparison of a column with a literal lets a source skip.
std::optional<ValueRange> range_of(const Expr& filter, const arrow::Schema& schema) {
  if (filter->kind != Expression::Kind::call || filter->operands.size() != 2 ||
      filter->name.find_first_of("<=>") != 0 || filter->name == "<>")
    return {};
  const bool literal_is_first = filter->operands[0]->value.is_scalar();
  const Expr& value = filter->operands[literal_is_first ? 0 : 1];
  const Expr& compared = filter->operands[literal_is_first ? 1 : 0];
  const int place =
      compared->kind == Expression::Kind::column ? schema.GetFieldIndex(compared->name) : -1;
  const arrow::Type::type id = value->type->id();
  const bool is_signed =
      arrow::is_signed_integer(id) || id == arrow::Type::DATE32 || id == arrow::Type::TIMESTAMP;
  if (place < 0 || !is_signed || !value->value.is_scalar() || !value->value.scalar()->is_valid)
    return {};
  const Expr ticks = converted(id == arrow::Type::DATE32 ? converted(value, arrow::int32()) : value,
                               arrow::int64());
  const std::int64_t bound = ticks->value.scalar_as<arrow::Int64Scalar>().value;
  ValueRange range{place, bound, bound};
  if (filter->name == "=") return range;
  if (filter->name.starts_with('<') != literal_is_first) {
    range.least = std::numeric_limits<std::int64_t>::min();
  } else {
    range.most = std::numeric_limits<std::int64_t>::max();
  }
  return range;
}

Stage computing_on_host(const Projection& projection, ExecutionContext& exec) {
  return [projection, &exec](const BatchPtr& batch) {
    const auto timer = exec.time("compute", batch->num_rows());
    return Step{projection.apply(batch)};
  };
}

class ProjectOperator final : public Operator {
 public:
  ProjectOperator(SourcePtr input, Projection projection)
      : input_(std::move(input)), projection_(std::move(projection)) {
    for (const Expr& filter : projection_.filters) {
      if (const auto range = range_of(filter, *input_->schema())) wanted_.push_back(*range);
    }
  }

  std::string name() const override {
    const std::string verb = projection_.filters.empty() ? "compute" : "filter";
    return input_->producer() ? verb : "scan " + input_->name() + ", and " + verb;
  }
  SchemaPtr schema() const override { return projection_.kept; }
  std::vector<SourcePtr> inputs() const override { return {input_}; }
  bool ordered() const override { return input_->ordered(); }
  bool holds_rows() const override { return false; }
  bool gives_device_rows() const override {
    return DeviceProjection::of(without_simple_filters(), input_->schema()).has_value();
  }

  void skip_outside(const std::vector<ValueRange>& wanted) override {
    for (const ValueRange& range : wanted) {
      std::string name = schema()->field(range.column)->name();
      for (const auto& [made, value] : projection_.assignments) {
        if (made->name == name && value->kind == Expression::Kind::column) name = value->name;
      }
      const int place = input_->schema()->GetFieldIndex(name);
      if (place >= 0) wanted_.push_back(range.for_column(place));
    }
  }

  Pipelines start(ExecutionContext& exec, bool count_only) override {
    exec.profile().name_device("cpu");
    if (count_only && projection_.filters.empty()) return count_rows(*input_, exec);
    if (exec.works_on_device_tables()) return on_device(exec);
    Projection rest = projection_;
    Scan scan{{},     {1, 1},  exec.limits().batch_rows,
              "read", wanted_, take_scan_filters(rest.filters)};
    scan.columns = columns_for(rest);
    const Stage stage = computing_on_host(rest, exec);
    if (scan.filters.empty())
      return through(scan_rows(*input_, scan.columns, exec, wanted_), stage);
    return scan_groups(*input_, std::move(scan), exec,
                       [stage](const Batches& one) { return stage(one.front()); });
  }

 private:
  /// A filter that only compares the input's columns goes first, and on the GPU whatever follows.
  bool is_simple(const Expr& filter) const {
    return device_condition({filter}, *input_->schema()).has_value();
  }

  Projection without_simple_filters() const {
    Projection rest = projection_;
    std::erase_if(rest.filters, [&](const Expr& filter) { return is_simple(filter); });
    return rest;
  }

  Pipelines on_device(ExecutionContext& exec) const {
    const SchemaPtr given = input_->schema();
    const Projection rest = without_simple_filters();
    const ColumnList read = columns_for(rest);
    const SchemaPtr narrow = schema_of_columns(*given, read);
    Exprs simple = projection_.filters;
    std::erase_if(simple, [&](const Expr& filter) { return !is_simple(filter); });
    Pipelines rows =
        !simple.empty() ? filter_on_device(input_, *device_condition(simple, *given),
                                           columns_used(*given, simple), read, wanted_, exec)
        : DeviceProjection::of(rest, narrow) ? scan_where_they_are(*input_, read, exec, wanted_)
                                             : scan_rows(*input_, read, exec, wanted_);
    return projected(std::move(rows), rest, narrow, exec);
  }

  /// The first filters, as far as the input can apply them while it decodes.
  std::vector<RowFilter> take_scan_filters(Exprs& filters) const {
    std::vector<RowFilter> taken;
    for (const Expr& filter : filters) {
      const ColumnList used = columns_used(*input_->schema(), {filter});
      if (used.empty() || used.size() < columns_of({filter}).size() ||
          !std::ranges::all_of(used, [&](int one) { return input_->applies_filters(one); }))
        break;
      const auto test = [filter, names = schema_of_columns(*input_->schema(), used)->field_names()](
                            const arrow::ArrayVector& values) {
        BatchPtr batch = counted_rows(values[0]->length());
        for (std::size_t i = 0; i < names.size(); ++i)
          batch = with_column(*batch, names[i], values[i]);
        return passing({filter}, batch);
      };
      taken.push_back({used, test});
    }
    filters.erase(filters.begin(), filters.begin() + std::ssize(taken));
    return taken;
  }

  ColumnList columns_for(const Projection& projection) const {
    Exprs used = projection.filters;
    for (const Assignment& one : projection.assignments) used.push_back(one.value);
    for (const auto& field : schema()->fields())
      used.push_back(column(field->name(), field->type()));
    return columns_used(*input_->schema(), used);
  }

  SourcePtr input_;
  Projection projection_;
  std::vector<ValueRange> wanted_;
};

}  // namespace

BatchPtr Projection::apply(BatchPtr batch) const {
  for (const auto& [made, value] : assignments)
    batch = with_column(*batch, made->name, evaluate(value, batch));
  BatchPtr rows = kept ? select_columns(*batch, kept) : batch;
  if (filters.empty()) return rows;
  const std::vector<Row> passed = passing(filters, batch);
  return std::ssize(passed) == rows->num_rows() ? rows : take_rows(*rows, passed);
}

ColumnList columns_used(const arrow::Schema& schema, const Exprs& exprs) {
  ColumnList used;
  for (const Expr& one : columns_of(exprs)) {
    if (const int place = schema.GetFieldIndex(one->name); place >= 0) used.push_back(place);
  }
  std::ranges::sort(used);
  return used;
}

Pipelines projected(Pipelines rows, Projection projection, SchemaPtr given,
                    ExecutionContext& exec) {
  const bool on_tables = exec.works_on_device_tables();
  const auto plan = on_tables ? DeviceProjection::of(projection, given) : std::nullopt;
  if (on_tables && !plan) rows = through(std::move(rows), downloading(exec));
  if (plan) Placement({}, {}, exec).started_backend();
  const std::unique_ptr<TableBackend> tables =
      plan ? table_backend(exec.limits(), *exec.gpu()) : nullptr;
  const auto compute = [&](const BatchPtr& batch) {
    const auto timer = exec.time("compute", batch->num_rows());
    return plan->apply(*batch, *tables);
  };
  const Stage stage =
      preferring_device(compute, computing_on_host(projection, exec), "computes", exec);
  co_yield through(std::move(rows), stage);
}

std::shared_ptr<Rows> project_within(const Limits& limits, SourcePtr input, Projection projection,
                                     const Context& context) {
  return std::make_shared<Result>(
      std::make_unique<ProjectOperator>(std::move(input), std::move(projection)), context, limits);
}

}  // namespace tenon::detail::expr
