#include "host/ops/range/partner_measures.hpp"

namespace tenon::detail {
namespace {

expr::Exprs operands_of(const std::vector<expr::Measure>& measures) {
  expr::Exprs all;
  for (const expr::Measure& measure : measures) {
    if (measure.operand) all.push_back(measure.operand);
  }
  return all;
}

}  // namespace

PartnerMeasures::PartnerMeasures(std::vector<expr::Measure> given,
                                 const std::vector<ResultColumn>& inner)
    : measures(std::move(given)), columns(operands_of(measures), inner) {
  expr::ColumnSet made;
  for (expr::Measure& measure : measures) {
    if (!measure.operand) continue;
    std::vector<expr::Assignment>& all = operands.assignments;
    const auto known = std::ranges::find_if(
        all, [&](const expr::Assignment& one) { return same(one.value, measure.operand); });
    const std::size_t place = known - all.begin();
    if (known == all.end())
      all.push_back({expr::column("operand\n" + std::to_string(place), measure.operand->type),
                     measure.operand});
    made.insert(measure.operand = all[place].column);
  }
  operands.kept = expr::schema_of(made);
}

bool PartnerMeasures::go_by_ranges(const JoinCondition& condition) const {
  return !condition.predicate && (!condition.is_overlap() || operands.assignments.empty()) &&
         columns.are_all_of(TENON_RIGHT) &&
         std::ranges::none_of(measures, &expr::Measure::is_holistic);
}

Step with_measures(const Batches& group, const ColumnList& read, const arrow::ArrayVector& measured,
                   const Layout& layout) {
  const SchemaPtr schema = layout.schema();
  Batches results;
  for (std::int64_t first = 0; const BatchPtr& batch : group) {
    arrow::ArrayVector arrays;
    for (const ResultColumn& column : layout.columns()) {
      arrays.push_back(column.left == no_column
                           ? measured[column.right]->Slice(first, batch->num_rows())
                           : batch->column(static_cast<int>(std::ranges::find(read, column.left) -
                                                            read.begin())));
    }
    results.push_back(arrow::RecordBatch::Make(schema, batch->num_rows(), std::move(arrays)));
    first += batch->num_rows();
  }
  return step_of(results);
}

}  // namespace tenon::detail
