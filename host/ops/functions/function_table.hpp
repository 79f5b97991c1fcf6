// SQL's scalar functions, by name. Most are one of Arrow's compute functions. Where Arrow takes an
// argument only as a fixed option, or means something else by it than DuckDB, they go row by row.
#pragma once

#include <map>

#include "host/ops/expr/functions.hpp"

namespace tenon::detail::expr {

struct Function {
  static constexpr std::size_t any_number = 1 << 20;

  std::size_t least_operands;
  std::size_t most_operands;
  std::function<Expr(const std::string& name, const Exprs& operands)> make;
};
using FunctionTable = std::map<std::string, Function>;

FunctionTable text_functions();
FunctionTable number_functions();
FunctionTable time_functions();

/// `name` is one of `function_names`.
Expr function(const std::string& name, const Exprs& operands);
std::vector<std::string> function_names();

/// Of text, a pattern, and perhaps an escape character.
Expr like(const Exprs& operands, bool ignores_case);

// An operand in a type that functions take. They refuse one of another kind.
Expr text_operand(const std::string& user, const Expr& operand);
Expr integer_operand(const std::string& user, const Expr& operand);
Expr real_operand(const std::string& user, const Expr& operand);
// The value of an operand that must be a literal.
std::string text_constant(const std::string& user, const Expr& operand);
std::int64_t integer_constant(const std::string& user, const Expr& operand);

/// Arrow's function of that name, with these options.
template <class Options>
Expression::Apply computing(std::string function, Options options) {
  return [function = std::move(function), options = std::move(options)](const Values& operands) {
    return compute(function, operands, &options);
  };
}

}  // namespace tenon::detail::expr
