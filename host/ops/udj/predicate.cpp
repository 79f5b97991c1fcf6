#include "host/ops/udj/predicate.hpp"

#include "host/column/convert.hpp"
#include "host/ops/expr/device_condition.hpp"

namespace tenon::detail {
namespace {

Predicate all_of(const expr::Exprs& conditions, const std::vector<ResultColumn>& result) {
  const PairColumns used(conditions, result);
  const auto test = [conditions, used](const arrow::ArrayVector& values, Row pairs) {
    std::vector<bool> passes(pairs);
    for (const Row pair : passing(conditions, used.batch_of(values, pairs))) passes[pair] = true;
    return passes;
  };
  return {used.origins, test, expr::device_condition(conditions, *used.schema)};
}

}  // namespace

PairColumns::PairColumns(const expr::Exprs& exprs, const std::vector<ResultColumn>& result)
    : schema(expr::schema_of(columns_of(exprs))) {
  for (const std::string& name : schema->field_names()) {
    const ResultColumn& column =
        *std::ranges::find(result, name, [](const ResultColumn& one) { return one.field->name(); });
    // Of a key that both sides have, the right's lets an aggregate go by ranges.
    origins.push_back(column.right == no_column ? Origin{TENON_LEFT, column.left}
                                                : Origin{TENON_RIGHT, column.right});
  }
}

bool PairColumns::are_all_of(tenon_side side) const {
  return std::ranges::all_of(origins, [=](Origin origin) { return origin.side == side; });
}

BatchPtr PairColumns::batch_of(arrow::ArrayVector values, std::int64_t pairs) const {
  for (int i = 0; i < schema->num_fields(); ++i)
    values[i] = as_type(values[i], schema->field(i)->type());
  return arrow::RecordBatch::Make(schema, pairs, std::move(values));
}

arrow::ArrayVector pair_values(const std::vector<Origin>& columns, const Columns& left,
                               std::span<const Row> left_rows, const Columns& right,
                               std::span<const Row> right_rows) {
  arrow::ArrayVector values;
  values.reserve(columns.size());
  for (const auto [side, column] : columns) {
    values.push_back(side == TENON_LEFT ? gather(left.arrays[column], {left_rows})
                                        : gather(right.arrays[column], {right_rows}));
  }
  return values;
}

Predicate Predicate::of(const Sides& sides, const udf::Where& where) {
  const auto bindings =
      std::make_shared<Bindings>(sides, arrow::DataTypeVector{}, Bindings::Attributes{}, nullptr);
  std::function<bool(udf::Pair)> accepts;
  udf::detail::guarded(bindings->host(), [&] {
    udf::Setup setup(bindings->host(), nullptr);
    accepts = where(setup);
  });
  if (bindings->complaint()) {
    throw Error(ErrorKind::wrong_call, "the predicate's setup failed: " + *bindings->complaint());
  }
  Predicate predicate;
  for (const Binding& binding : bindings->bound()) predicate.columns.push_back(binding.origin);
  predicate.test = [bindings, accepts](const arrow::ArrayVector& values, Row pairs) {
    BoundColumns columns;
    for (std::size_t i = 0; i < values.size(); ++i) columns.add(values[i], bindings->bound()[i]);
    std::vector<bool> passes(pairs);
    with_error_context("the predicate failed", [&] {
      for (Row i = 0; i < pairs; ++i) passes[i] = accepts(udf::Pair(columns.data(), i));
    });
    return passes;
  };
  return predicate;
}

Predicate Predicate::of(const expr::Exprs& conditions, const std::vector<ResultColumn>& result) {
  Predicate predicate = all_of(conditions, result);
  for (const tenon_side side : {TENON_LEFT, TENON_RIGHT}) {
    expr::Exprs own = conditions;
    std::erase_if(
        own, [&](const expr::Expr& one) { return !PairColumns({one}, result).are_all_of(side); });
    if (!own.empty()) predicate.alone[side] = std::make_shared<Predicate>(all_of(own, result));
  }
  return predicate;
}

ColumnList Predicate::columns_of(tenon_side side) const {
  ColumnList own;
  for (const Origin origin : columns) {
    if (origin.side == side) own.push_back(origin.column);
  }
  return own;
}

}  // namespace tenon::detail
