#include "host/ops/functions/function_table.hpp"

#include <arrow/compute/api_scalar.h>
#include <arrow/scalar.h>

namespace tenon::detail::expr {
namespace {

void require_operand(bool suits, const std::string& user, const Expr& operand, const char* kind) {
  if (suits || family_of(operand) == Family::null) return;
  throw Error(ErrorKind::wrong_call, user + " takes " + kind + " here, not " + text_of(operand) +
                                         " (" + operand->type->ToString() + ")");
}

const arrow::Scalar& constant_in(const std::string& user, const Expr& operand) {
  require_call(operand->value.is_scalar() && operand->value.scalar()->is_valid,
               user + " takes a constant here, not " + text_of(operand));
  return *operand->value.scalar();
}

/// Nulls are skipped.
Expr extreme_operand(const std::string& name, const Exprs& given) {
  const Exprs operands = unified(given, name);
  const Exprs two = {column("a", operands[0]->type), column("b", operands[0]->type)};
  const Expr keeps_first = compared(name == "least" ? "<=" : ">=", two[0], two[1]);
  const Expr better = first_that_holds(
      {operation("or", {operation("is null", {two[1]}), keeps_first}), two[0], two[1]});
  return call(name, operands, [better](const Values& values) {
    const auto array = std::ranges::find_if(values, &arrow::Datum::is_array);
    const std::int64_t rows = array == values.end() ? 1 : array->length();
    ArrayPtr best = as_array(values[0], rows);
    for (const arrow::Datum& value : std::span(values).subspan(1)) {
      best = evaluate(better, with_column(*with_column(*counted_rows(rows), "a", best), "b",
                                          as_array(value, rows)));
    }
    return best;
  });
}

const FunctionTable& all_functions() {
  using Name = const std::string&;
  static const FunctionTable all = [] {
    const auto first_known = [](Name, const Exprs& given) { return coalesced(given); };
    FunctionTable table = {
        {"coalesce", {1, Function::any_number, first_known}},
        {"ifnull", {2, 2, first_known}},
        {"greatest", {1, Function::any_number, extreme_operand}},
        {"least", {1, Function::any_number, extreme_operand}},
        {"if", {3, 3, [](Name, const Exprs& given) { return first_that_holds(given); }}},
        {"nullif", {2, 2, [](Name, const Exprs& given) {
                      return first_that_holds(
                          {compared("=", given[0], given[1]), null_of(arrow::null()), given[0]});
                    }}}};
    for (const auto more : {text_functions, number_functions, time_functions}) table.merge(more());
    return table;
  }();
  return all;
}

}  // namespace

Expr function(const std::string& name, const Exprs& operands) {
  const auto& [least, most, make] = all_functions().at(name);
  const std::string first = least == 1 ? "one" : std::to_string(least);
  const std::string count = most == least                  ? first
                            : most == Function::any_number ? "at least " + first
                                                           : first + " to " + std::to_string(most);
  require_call(operands.size() >= least && operands.size() <= most,
               name + " takes " + count + (count.ends_with("one") ? " value" : " values"));
  return make(name, operands);
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const auto& entry : all_functions()) names.push_back(entry.first);
  return names;
}

Expr text_operand(const std::string& user, const Expr& operand) {
  require_operand(is_string(operand), user, operand, "text");
  return is_string(operand) ? plain(operand) : converted(operand, arrow::utf8());
}

Expr integer_operand(const std::string& user, const Expr& operand) {
  require_operand(family_of(operand) == Family::integer, user, operand, "an integer");
  return converted(operand, arrow::int64());
}

Expr real_operand(const std::string& user, const Expr& operand) {
  require_operand(is_number(operand), user, operand, "a number");
  return converted(operand, arrow::float64());
}

std::string text_constant(const std::string& user, const Expr& operand) {
  return constant_in(user, text_operand(user, operand)).ToString();
}

std::int64_t integer_constant(const std::string& user, const Expr& operand) {
  return static_cast<const arrow::Int64Scalar&>(constant_in(user, integer_operand(user, operand)))
      .value;
}

}  // namespace tenon::detail::expr
