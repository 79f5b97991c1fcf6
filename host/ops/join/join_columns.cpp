#include "host/ops/join/join_columns.hpp"

namespace tenon::detail {

JoinColumns::JoinColumns(const PairJoinPlan& plan, const JoinOptions& options,
                         const TypePtr& offsets, ExecutionContext& exec) {
  const How how = plan.aggregates ? How::semi : options.how;
  std::vector<ResultColumn> columns = Layout::every_column(
      plan.sides, {how, options.keys_as_text, options.suffix, {}, plan.is_asof()}, &exec);
  if (!options.indicator.empty()) {
    require_call(kernels::has_right_columns(how),
                 option("indicator") + " is for a join that gives pairs: not semi, anti or " +
                     option("agg"));
    columns.push_back(
        {.field = arrow::field(options.indicator, arrow::utf8()), .is_indicator = true});
  }
  if (offsets) {
    columns.push_back({.field = arrow::field("offset", offsets),
                       .left = plan.sides.left.source->schema()->num_fields()});
  }
  if (plan.time && plan.time->closest > 0)
    columns.push_back({.field = arrow::field("rank", arrow::int64()), .ranks = plan.time->closest});
  if (plan.aggregates) {
    lay_out_aggregates(*plan.aggregates, std::move(columns), options.select);
  } else {
    layout = Layout(columns, options.select);
  }
}

void JoinColumns::lay_out_aggregates(const PartnerAggregates& aggregates,
                                     std::vector<ResultColumn> left,
                                     const std::vector<Selection>& select) {
  arrow::FieldVector fields;
  expr::Exprs values;
  for (const ResultColumn& column : left) {
    fields.push_back(column.field);
    values.push_back(expr::column(column.field->name(), column.field->type()));
  }
  for (const auto& [column, value] : aggregates.results) {
    fields.push_back(arrow::field(column->name, column->type));
    values.push_back(value);
  }
  // A result may take the name of a column that another is computed from.
  arrow::FieldVector unnamed;
  expr::Exprs selected;
  for (const int place : select_fields(fields, select)) {
    const expr::Expr& value = selected.emplace_back(values[place]);
    unnamed.push_back(arrow::field("result\n" + std::to_string(unnamed.size()), value->type));
    projection_.assignments.push_back({expr::column(unnamed.back()->name(), value->type), value});
  }
  projection_.kept = arrow::schema(std::move(unnamed));
  results_ = arrow::schema(std::move(fields));

  std::erase_if(left, [used = columns_of(selected)](const ResultColumn& column) {
    return !used.contains(expr::column(column.field->name(), column.field->type()));
  });
  for (int place = 0; const expr::Measure& measure : aggregates.measures)
    left.push_back(
        {.field = arrow::field(measure.column->name, measure.column->type), .right = place++});
  layout = Layout(std::move(left));
}

Pipelines JoinColumns::finish(Pipelines rows, ExecutionContext& exec) const {
  if (!results_) return rows;
  return through(expr::projected(std::move(rows), projection_, layout.schema(), exec),
                 [this](const BatchPtr& batch) { return Step{with_schema(*batch, results_)}; });
}

}  // namespace tenon::detail
