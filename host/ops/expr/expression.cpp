#include "host/ops/expr/expression.hpp"

#include <arrow/scalar.h>

#include "host/column/text.hpp"

namespace tenon::detail::expr {
namespace {

using Kind = Expression::Kind;

Expr finished(Expression expression) {
  // BETWEEN, IN and CASE use an operand more than once, so nesting them multiplies the work.
  constexpr std::int64_t most_size = 1 << 20;
  expression.size = 1;
  for (const Expr& operand : expression.operands) expression.size += operand->size;
  require_call(expression.size <= most_size, "the expression is too large");
  return std::make_shared<const Expression>(std::move(expression));
}

void add_columns(const Expr& expr, ColumnSet& columns) {
  if (expr->kind == Kind::column) columns.insert(expr);
  for (const Expr& operand : expr->operands) add_columns(operand, columns);
}

bool is_infix(const Expr& expr) {
  return expr->kind == Kind::call && expr->operands.size() > 1 &&
         (std::ispunct(expr->name[0]) || expr->name == "AND" || expr->name == "OR" ||
          expr->name == "LIKE" || expr->name == null_safe_equality);
}

void append_text(const Expr& shown, std::string& text) {
  const Expr expr = bare(shown);
  const bool infix = is_infix(expr);
  if (!infix) text += expr->name;
  if (expr->operands.empty()) return;
  if (!infix) text += '(';
  for (const Expr& operand : expr->operands) {
    if (&operand != expr->operands.data()) text += infix ? ' ' + expr->name + ' ' : ", ";
    const bool bracketed = infix && is_infix(bare(operand));
    if (bracketed) text += '(';
    append_text(operand, text);
    if (bracketed) text += ')';
  }
  if (!infix) text += ')';
}

}  // namespace

Expr column(std::string name, TypePtr type) {
  return finished({Kind::column, std::move(name), std::move(type)});
}

Expr pending(std::string name, TypePtr type, Exprs operands) {
  return finished({Kind::pending, std::move(name), std::move(type), std::move(operands)});
}

Expr literal(std::shared_ptr<arrow::Scalar> value, std::string text) {
  const TypePtr type = value->type;
  return finished({Kind::literal, std::move(text), type, {}, std::move(value)});
}

Expr call(std::string name, Exprs operands, Expression::Apply apply, bool is_exact_cast) {
  const bool is_constant = std::ranges::all_of(
      operands, [](const Expr& operand) { return operand->kind == Kind::literal; });
  Values samples;
  for (const Expr& operand : operands) {
    samples.push_back(operand->kind == Kind::literal
                          ? operand->value
                          : arrow::Datum(unwrap(arrow::MakeEmptyArray(operand->type))));
  }
  const arrow::Datum sample = [&] {
    try {
      return apply(samples);
    } catch (const Error& error) {
      throw Error(ErrorKind::wrong_call, error.message());  // no row has been read
    }
  }();
  if (is_constant) {
    const ArrayPtr one = as_array(sample, 1);
    return literal(unwrap(one->GetScalar(0)), std::string(to_json(one)->GetView(0)));
  }
  return finished({Kind::call,
                   std::move(name),
                   sample.type(),
                   std::move(operands),
                   {},
                   std::move(apply),
                   is_exact_cast});
}

Expr choice(Exprs operands) {
  const TypePtr type = operands.back()->type;
  return finished({Kind::choice, "CASE", type, std::move(operands)});
}

Expr bare(const Expr& expr) { return expr->is_exact_cast ? bare(expr->operands[0]) : expr; }

bool same(const Expr& a, const Expr& b) {
  return a == b || (a->kind == b->kind && a->name == b->name && a->type->Equals(b->type) &&
                    std::ranges::equal(a->operands, b->operands, same));
}

std::string text_of(const Expr& expr) {
  std::string text;
  append_text(expr, text);
  return text;
}

std::string text_of(const Exprs& exprs, std::string_view separator) {
  std::string text;
  for (const Expr& expr : exprs) append_text(expr, text.append(text.empty() ? "" : separator));
  return text;
}

ColumnSet columns_of(const Exprs& exprs) {
  ColumnSet columns;
  for (const Expr& expr : exprs) add_columns(expr, columns);
  return columns;
}

bool holds_all(const ColumnSet& columns, const Expr& expr) {
  return std::ranges::all_of(columns_of({expr}),
                             [&](const Expr& used) { return columns.contains(used); });
}

bool any_part(const Expr& expr, const std::function<bool(const Expr&)>& test) {
  return test(expr) ||
         std::ranges::any_of(expr->operands, [&](const Expr& one) { return any_part(one, test); });
}

Exprs conjuncts_of(const Expr& expr) {
  if (!expr->is_call("AND")) return {expr};
  Exprs all;
  for (const Expr& operand : expr->operands)
    std::ranges::copy(conjuncts_of(operand), std::back_inserter(all));
  return all;
}

Expr rewritten(const Expr& expr, const std::function<Expr(const Expr&)>& replace) {
  if (Expr other = replace(expr)) return other;
  Exprs operands = expr->operands;
  for (Expr& operand : operands) operand = rewritten(operand, replace);
  return with_operands(expr, std::move(operands));
}

Expr with_operands(const Expr& expr, Exprs operands) {
  if (operands == expr->operands) return expr;
  Expression copy = *expr;
  copy.operands = std::move(operands);
  return finished(std::move(copy));
}

SchemaPtr schema_of(const ColumnSet& columns) {
  arrow::FieldVector fields;
  for (const Expr& one : columns) fields.push_back(arrow::field(one->name, one->type));
  return arrow::schema(std::move(fields));
}

}  // namespace tenon::detail::expr
