#include <arrow/util/bitmap_ops.h>

#include <bit>
#include <numeric>

#include "host/column/convert.hpp"
#include "host/column/flatten.hpp"
#include "host/column/gather.hpp"
#include "host/column/merged_dictionary.hpp"
#include "host/ops/expr/expression.hpp"

namespace tenon::detail::expr {
namespace {

std::vector<Row> every_row(const arrow::RecordBatch& batch) {
  std::vector<Row> rows(batch.num_rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

/// `rows` ascend.
ArrayPtr evaluate_for(const Expr& expr, const BatchPtr& batch, std::span<const Row> rows) {
  if (std::ssize(rows) == batch->num_rows()) return evaluate(expr, batch);
  return evaluate(expr, take_rows(*select_columns(*batch, schema_of(columns_of({expr}))), rows));
}

std::vector<Row> true_rows(const arrow::ArrayData& holds) {
  const auto bitmap = [&](int buffer) { return holds.buffers[buffer]->data(); };
  std::vector<std::uint64_t> words(holds.length / 64 + 1);
  auto* const bits = reinterpret_cast<std::uint8_t*>(words.data());
  if (holds.length == 0) return {};
  arrow::internal::BitmapAnd(bitmap(1), holds.offset, bitmap(holds.GetNullCount() > 0 ? 0 : 1),
                             holds.offset, holds.length, 0, bits);
  words.back() &= (std::uint64_t{1} << holds.length % 64) - 1;
  std::vector<Row> rows(arrow::internal::CountSetBits(bits, 0, holds.length));
  Row* next = rows.data();
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::uint64_t word = words[i]; word != 0; word &= word - 1)
      *next++ = static_cast<Row>(64 * i + std::countr_zero(word));
  }
  return rows;
}

std::vector<Row> where_true(const Expr& condition, const BatchPtr& batch,
                            std::span<const Row> rows) {
  std::vector<Row> passed = true_rows(*evaluate_for(condition, batch, rows)->data());
  for (Row& row : passed) row = rows[row];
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
  return as_type(gather(flatten(std::move(results), choice.type), {.rows = places}), choice.type);
}

arrow::Datum value_of(const Expr& expr, const BatchPtr& batch) {
  if (expr->kind == Expression::Kind::literal) return expr->value;
  if (expr->kind == Expression::Kind::column)
    return as_type(batch->GetColumnByName(expr->name), expr->type);
  if (expr->kind == Expression::Kind::choice) return evaluate_choice(*expr, batch);
  Values operands;
  for (const Expr& operand : expr->operands) operands.push_back(value_of(operand, batch));
  try {
    arrow::Datum result = expr->apply(operands);
    if (result.is_scalar() || !std::ranges::all_of(operands, &arrow::Datum::is_scalar))
      return result;
    return unwrap(result.make_array()->GetScalar(0));
  } catch (const Error& error) {
    throw Error(error.kind(), "cannot compute " + text_of(expr) + ": " + error.message());
  }
}

/// Computes an expression of one column once for each value of its dictionary, and for null. Null
/// where that would not pay.
ArrayPtr evaluate_on_dictionary(const Expr& expr, const BatchPtr& batch) {
  const auto is_coded = [](const auto& field) { return is_text_as_indices(*field->type()); };
  if (bare(expr)->operands.empty() || std::ranges::none_of(batch->schema()->fields(), is_coded))
    return nullptr;
  const ColumnSet used = columns_of({expr});
  const ArrayPtr coded = used.size() == 1 ? batch->GetColumnByName((*used.begin())->name) : nullptr;
  if (!coded || !is_text_as_indices(*coded->type())) return nullptr;
  const auto count = static_cast<Row>(coded->data()->dictionary->length);
  if (count >= batch->num_rows()) return nullptr;

  std::vector<Row> places(count + 1, no_row);
  std::iota(places.begin(), places.end() - 1, 0);
  const auto each = std::make_shared<arrow::DictionaryArray>(
      coded->type(), gather(cast(row_numbers(count), arrow::int32()), GatherMap::of(places)),
      arrow::MakeArray(coded->data()->dictionary));
  ArrayPtr results;
  try {
    results =
        as_array(value_of(expr, with_column(*counted_rows(count + 1), (*used.begin())->name, each)),
                 count + 1);
  } catch (const Error&) {
    return nullptr;  // no row need have the value at fault
  }
  const auto indices = coded->data()->GetSpan<Row>(1, coded->length());
  if (coded->null_count() == 0) return gather(results, {indices});
  places.resize(indices.size());
  for (Row row = 0; row < places.size(); ++row)
    places[row] = coded->IsValid(row) ? indices[row] : count;
  return gather(results, {places});
}

}  // namespace

ArrayPtr as_array(const arrow::Datum& value, std::int64_t rows) {
  return value.is_scalar() ? unwrap(arrow::MakeArrayFromScalar(*value.scalar(), rows))
                           : value.make_array();
}

ArrayPtr evaluate(const Expr& expr, const BatchPtr& batch) {
  const ArrayPtr looked_up = evaluate_on_dictionary(expr, batch);
  return looked_up ? looked_up : as_array(value_of(expr, batch), batch->num_rows());
}

std::vector<Row> passing(const Exprs& conditions, const BatchPtr& batch) {
  if (conditions.empty() || batch->num_rows() == 0) return every_row(*batch);
  std::vector<Row> rows = true_rows(*evaluate(conditions[0], batch)->data());
  for (const Expr& condition : std::span(conditions).subspan(1)) {
    if (!rows.empty()) rows = where_true(condition, batch, rows);
  }
  return rows;
}

}  // namespace tenon::detail::expr
