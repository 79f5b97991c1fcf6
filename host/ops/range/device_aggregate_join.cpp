#include "host/ops/range/device_aggregate_join.hpp"

#include "host/column/type_family.hpp"
#include "host/ops/expr/device_projection.hpp"
#include "host/ops/probe/device_join.hpp"

namespace tenon::detail {
namespace {

bool is_on_device(const expr::Measure& measure) {
  if (!measure.operand) return true;
  const TypePtr& type = measure.column->type;
  if (!fits_device(measure.operand->type) || measure.function == "moments") return false;
  if (measure.function != "sum" && measure.function != "min" && measure.function != "max")
    return true;
  if (family_of(type) == Family::decimal) return type->id() == arrow::Type::DECIMAL128;
  return is_time(type) && family_of(type) != Family::null && type->id() != arrow::Type::HALF_FLOAT;
}

class DeviceAggregateJoin final : public BuiltJoin {
 public:
  DeviceAggregateJoin(const JoinCondition& condition, const SideRead& right, const ProbePlan& plan,
                      MemoryReservation reservation, const TableBackend& tables,
                      ExecutionContext& exec)
      : BuiltJoin(right, plan, std::move(reservation), exec),
        condition_(condition),
        tables_(tables) {}

  /// False if some value is too large.
  bool summarise(const PartnerMeasures& measures, const SideRead& right) {
    const Columns rows = load_on_device(right.side, right.read, reservation_, tables_, exec_);
    const auto timer = exec_.time("summarise", rows.rows);
    arrow::ArrayVector used;
    for (const Origin origin : measures.columns.origins) used.push_back(rows.arrays[origin.column]);
    const SchemaPtr& schema = measures.columns.schema;
    const BatchPtr operands =
        expr::DeviceProjection::of(measures.operands, schema)
            ->apply(*arrow::RecordBatch::Make(schema, rows.rows, used), tables_);
    if (!operands) return false;
    std::vector<DeviceMeasure> all;
    all.reserve(measures.measures.size());
    for (const expr::Measure& one : measures.measures) {
      all.push_back({one.function,
                     one.operand ? operands->GetColumnByName(one.operand->name) : nullptr,
                     one.column->type});
    }
    summaries_ = tables_.summarise(matched_on(right.side, rows, condition_.rules, tables_),
                                   condition_.rules.nulls_equal, as_band(condition_), all);
    if (summaries_) reversed_[0] = summaries_->reversed;
    return summaries_ != nullptr;
  }

  Pipelines probe(SideRead other) override {
    const auto stage = [&](const Batches& group) { return probe_group(other, group); };
    co_yield scan_for_device(other, build_rows_, {}, tables_, exec_, stage);
  }

 private:
  Step probe_group(const SideRead& left, const Batches& group) {
    TableSummaries::Measured measured;
    try {
      const auto timer = exec_.time("aggregate", rows_in(group));
      const ColumnList compared = left.side.with_keys();
      Batches narrow;
      for (const BatchPtr& batch : group) {
        std::vector<int> places;
        for (const int column : compared)
          places.push_back(
              static_cast<int>(std::ranges::find(left.read, column) - left.read.begin()));
        narrow.push_back(unwrap(batch->SelectColumns(places)));
      }
      const Columns rows = flatten_on_device(left.side, narrow, compared, tables_);
      measured = summaries_->over(matched_on(left.side, rows, condition_.rules, tables_));
    } catch (const kernels::DeviceFull&) {
      return in_halves(group,
                       [this, &left](const Batches& half) { return probe_group(left, half); });
    }
    probed_rows_ += rows_in(group);
    unmatched_probes_ += measured.unmatched;
    reversed_[1] += measured.reversed;  // groups go in turn
    exec_.announce_result_rows(rows_in(group));
    Batches uploaded = group;
    std::ranges::transform(group, uploaded.begin(), tables_.upload());
    return with_measures(uploaded, left.read, measured.columns, *plan_.layout);
  }

  const JoinCondition& condition_;
  const TableBackend& tables_;
  std::unique_ptr<TableSummaries> summaries_;
};

}  // namespace

bool suits_device(const PartnerMeasures& measures, const JoinCondition& condition) {
  return measures.go_by_ranges(condition) && std::ranges::all_of(measures.measures, is_on_device) &&
         expr::DeviceProjection::of(measures.operands, measures.columns.schema).has_value();
}

std::unique_ptr<BuiltJoin> aggregate_join_on_device(const JoinCondition& condition,
                                                    const PartnerMeasures& measures,
                                                    const SideRead& right, const ProbePlan& plan,
                                                    MemoryReservation reservation,
                                                    const TableBackend& tables,
                                                    ExecutionContext& exec) {
  auto join = std::make_unique<DeviceAggregateJoin>(condition, right, plan, std::move(reservation),
                                                    tables, exec);
  if (join->summarise(measures, right)) return join;
  exec.profile().note("some values are too large for the GPU, so the host aggregates them");
  return nullptr;
}

}  // namespace tenon::detail
