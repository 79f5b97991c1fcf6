#include "host/sql/binder/made_tables.hpp"

#include <arrow/builder.h>
#include <arrow/table.h>

#include "host/ops/functions/function_table.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::detail::sql {
namespace {

using namespace expr;

class RangeSource final : public Source {
 public:
  RangeSource(const std::string& name, std::int64_t first, std::int64_t step, std::int64_t rows)
      : schema_(arrow::schema({{name, arrow::int64()}})), first_(first), step_(step), rows_(rows) {}

  std::string name() const override { return "a range"; }
  SchemaPtr schema() const override { return schema_; }
  Extent extent(const ColumnList& columns) const override {
    return {rows_, 8 * rows_ * std::ssize(columns)};
  }

  std::vector<Split> splits(const ScanRequest& request) override {
    const std::int64_t length = std::max({request.split_rows, request.batch_rows, rows_ >> 12});
    std::vector<Split> splits;
    for (std::int64_t start = 0; start < rows_; start += length) {
      const auto next = [schema = schema_, first = first_, step = step_, row = start,
                         end = std::min(start + length, rows_)]() mutable -> BatchPtr {
        if (row == end) return nullptr;
        const Vector<std::uint64_t> values(std::min(end - row, Limits{}.batch_rows));
        for (std::uint64_t& value : values) value = first + step * row++;
        return arrow::RecordBatch::Make(
            schema, std::ssize(values),
            {std::make_shared<arrow::Int64Array>(std::ssize(values), values.buffer())});
      };
      splits.push_back({next, start});
    }
    return splits;
  }

 private:
  SchemaPtr schema_;
  // Unsigned, as a product may wrap though every value fits.
  std::uint64_t first_;
  std::uint64_t step_;
  std::int64_t rows_;
};

}  // namespace

SourcePtr values_table(const std::vector<Exprs>& rows) {
  BatchPtr table = counted_rows(rows.size());
  for (std::size_t i = 0; i < rows[0].size(); ++i) {
    Exprs values;
    for (const Exprs& row : rows) values.push_back(row[i]);
    values = unified(values, "a column of VALUES");
    const auto builder = unwrap(arrow::MakeBuilder(values[0]->type));
    for (const Expr& value : values)
      check(builder->AppendArraySlice(*evaluate(value, counted_rows(1))->data(), 0, 1));
    table = with_column(*table, "col" + std::to_string(i), unwrap(builder->Finish()));
  }
  return table_source(unwrap(arrow::Table::FromRecordBatches({table})));
}

SourcePtr range_table(const std::string& name, const Exprs& operands) {
  require_call(operands.size() <= 3, name + " takes an end, or a start, an end and a step");
  std::array<std::int64_t, 3> given = {0, 0, 1};
  for (std::size_t i = operands.size() == 1; const Expr& operand : operands)
    given[i++] = integer_constant(name, operand);
  const auto [first, end, step] = given;
  require_call(step != 0, "the step of " + name + " cannot be 0");
  const kernels::Int128 span =
      (kernels::Int128{end} - first) * (step < 0 ? -1 : 1) - (name == "range" ? 1 : 0);
  const kernels::Int128 rows = span < 0 ? 0 : span / step * (step < 0 ? -1 : 1) + 1;
  require_call(rows <= std::int64_t{1} << 40, name + " gives at most 2^40 rows");
  return std::make_shared<RangeSource>(name, first, step, static_cast<std::int64_t>(rows));
}

}  // namespace tenon::detail::sql
