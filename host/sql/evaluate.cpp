#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>

#include <numeric>

#include "host/engine/convert.hpp"
#include "host/engine/flatten.hpp"
#include "host/engine/gather.hpp"
#include "host/sql/expression.hpp"

namespace tenon::detail::sql {
namespace {

std::vector<Row> every_row(const arrow::RecordBatch& batch) {
  std::vector<Row> rows(batch.num_rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

ArrayPtr taken_from(arrow::ArrayVector chunks, const TypePtr& type, const Picks& picks) {
  return as_type(gather(flatten(std::move(chunks), type), picks), type);
}

/// `rows` ascend.
ArrayPtr evaluate_for(const Expr& expr, const BatchPtr& batch, std::span<const Row> rows) {
  if (std::ssize(rows) == batch->num_rows()) return evaluate(expr, batch);
  return evaluate(expr, taken(*narrowed(*batch, schema_of(columns_of({expr}))), rows));
}

std::vector<Row> where_true(const Expr& condition, const BatchPtr& batch,
                            std::span<const Row> rows) {
  const ArrayPtr holds = evaluate_for(condition, batch, rows);
  const arrow::ArrayData& data = *holds->data();
  BufferPtr bits = data.buffers[1];
  if (data.GetNullCount() > 0) {
    bits = unwrap(arrow::internal::BitmapAnd(arrow::default_memory_pool(), bits->data(),
                                             data.offset, data.buffers[0]->data(), data.offset,
                                             data.length, data.offset));
  }
  std::vector<Row> passed;
  arrow::internal::VisitSetBitRunsVoid(
      bits, data.offset, data.length, [&](std::int64_t first, std::int64_t count) {
        passed.insert(passed.end(), rows.begin() + first, rows.begin() + first + count);
      });
  return passed;
}

ArrayPtr evaluate_choice(const Expression& choice, const BatchPtr& batch) {
  std::vector<Row> open = every_row(*batch);
  std::vector<Row> places(open.size());
  arrow::ArrayVector results;
  Row settled = 0;
  for (std::size_t i = 0; !open.empty(); i += 2) {
    const bool is_last = i + 1 == choice.operands.size();
    const std::vector<Row> chosen = is_last ? open : where_true(choice.operands[i], batch, open);
    results.push_back(evaluate_for(choice.operands[is_last ? i : i + 1], batch, chosen));
    for (const Row row : chosen) places[row] = settled++;
    std::vector<Row> rest;
    std::ranges::set_difference(open, chosen, std::back_inserter(rest));
    open = std::move(rest);
  }
  return taken_from(std::move(results), choice.type, {.rows = places});
}

arrow::Datum value_of(const Expr& expr, const BatchPtr& batch) {
  if (expr->kind == Expression::Kind::literal) return expr->value;
  if (expr->kind == Expression::Kind::column) return batch->GetColumnByName(expr->name);
  if (expr->kind == Expression::Kind::choice) return evaluate_choice(*expr, batch);
  Values operands;
  for (const Expr& operand : expr->operands) operands.push_back(value_of(operand, batch));
  try {
    return expr->apply(operands);
  } catch (const Error& error) {
    throw Error(error.kind(), "cannot compute " + text_of(expr) + ": " + error.what());
  }
}

}  // namespace

BatchPtr narrowed(const arrow::RecordBatch& batch, const SchemaPtr& schema) {
  arrow::ArrayVector arrays;
  for (const auto& field : schema->fields())
    arrays.push_back(as_type(batch.GetColumnByName(field->name()), field->type()));
  return arrow::RecordBatch::Make(schema, batch.num_rows(), std::move(arrays));
}

BatchPtr taken(const arrow::RecordBatch& batch, std::span<const Row> rows) {
  const Picks picks = Picks::of(rows);
  arrow::ArrayVector arrays;
  for (int i = 0; i < batch.num_columns(); ++i)
    arrays.push_back(taken_from({batch.column(i)}, batch.schema()->field(i)->type(), picks));
  return arrow::RecordBatch::Make(batch.schema(), std::ssize(rows), std::move(arrays));
}

BatchPtr combined(const Batches& batches) {
  arrow::FieldVector fields = batches.front()->schema()->fields();
  arrow::ArrayVector arrays;
  std::int64_t rows = 0;
  for (const BatchPtr& batch : batches) rows += batch->num_rows();
  for (auto& field : fields) {
    arrow::ArrayVector chunks;
    for (const BatchPtr& batch : batches)
      chunks.push_back(batch->column(static_cast<int>(arrays.size())));
    field = field->WithType(arrays.emplace_back(flatten(std::move(chunks), field->type()))->type());
  }
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), rows, std::move(arrays));
}

ArrayPtr as_array(const arrow::Datum& value, std::int64_t rows) {
  return value.is_scalar() ? unwrap(arrow::MakeArrayFromScalar(*value.scalar(), rows))
                           : value.make_array();
}

ArrayPtr evaluate(const Expr& expr, const BatchPtr& batch) {
  return as_array(value_of(expr, batch), batch->num_rows());
}

std::vector<Row> passing(const Exprs& conditions, const BatchPtr& batch) {
  std::vector<Row> rows = every_row(*batch);
  for (const Expr& condition : conditions) {
    if (!rows.empty()) rows = where_true(condition, batch, rows);
  }
  return rows;
}

}  // namespace tenon::detail::sql
