#include <arrow/compute/api_scalar.h>
#include <arrow/scalar.h>

#include <cmath>
#include <numbers>

#include "host/ops/functions/function_table.hpp"

namespace tenon::detail::expr {
namespace {

namespace cp = arrow::compute;

Function of_reals(const char* function, std::size_t count = 1) {
  return {count, count, [function](const std::string& name, Exprs given) {
            for (Expr& operand : given) operand = real_operand(name, operand);
            return call(name, given, computing(function));
          }};
}

/// Scales, rounds and scales back. Arrow's own `round` returns a double unchanged if it scales to a
/// whole number, as 30.599999999999998 does.
Expression::Apply rounding_reals(std::int64_t places, cp::RoundMode mode) {
  return [=, round = computing("round", cp::RoundOptions(0, mode))](const Values& values) {
    if (places == 0) return round({values[0]});
    const arrow::Datum scale(std::pow(10.0, std::abs(places)));
    const auto whole = round({compute(places > 0 ? "multiply" : "divide", {values[0], scale})});
    const auto rounded = compute(places > 0 ? "divide" : "multiply", {whole, scale});
    return compute("if_else", {compute("is_finite", {rounded}), rounded, values[0]});
  };
}

/// Integers and decimals stay exact.
Function rounding(cp::RoundMode mode) {
  const auto make = [mode](const std::string& name, Exprs given) {
    given.resize(2, integer_literal(0));
    const std::int64_t places = integer_constant(name, given[1]);
    require_call(std::abs(places) <= 38, name + " takes from -38 to 38 places");
    const auto rounded = [&](const Expr& value) {
      return call(name, {value, given[1]},
                  [round = computing("round", cp::RoundOptions(places, mode))](
                      const Values& values) { return round({values[0]}); });
    };
    const Family family = family_of(given[0]);
    if (family == Family::integer)
      return places >= 0 ? given[0] : rounded(integer_operand(name, given[0]));
    if (family != Family::decimal)
      return call(name, {real_operand(name, given[0]), given[1]}, rounding_reals(places, mode));
    const int scale = scale_of(*plain(given[0])->type);
    if (places >= scale) return given[0];
    return converted(rounded(converted(given[0], arrow::decimal128(38, scale))),
                     arrow::decimal128(38, std::max(static_cast<int>(places), 0)));
  };
  return {1, 2, make};
}

Expr logarithm(const std::string& /*name*/, const Exprs& given) {
  const Expr own = function("log10", {given.back()});
  return given.size() == 1 ? own : arithmetic("/", own, function("log10", {given[0]}));
}

}  // namespace

FunctionTable number_functions() {
  using Name = const std::string&;
  const auto pi = [](Name, const Exprs&) {
    return literal(arrow::MakeScalar(std::numbers::pi), "pi()");
  };
  const auto times = [pi](const char* symbol) {
    return Function{1, 1, [=](Name name, const Exprs& given) {
                      const Expr degree = arithmetic("/", pi(name, {}), integer_literal(180));
                      return arithmetic(symbol, real_operand(name, given[0]), degree);
                    }};
  };
  const auto sign = [](Name name, const Exprs& given) {
    return converted(of_reals("sign").make(name, given), arrow::int64());
  };
  return {{"abs", {1, 1, [](Name, const Exprs& given) { return absolute(given[0]); }}},
          {"acos", of_reals("acos_checked")},
          {"asin", of_reals("asin_checked")},
          {"atan", of_reals("atan")},
          {"atan2", of_reals("atan2", 2)},
          {"ceil", rounding(cp::RoundMode::UP)},
          {"ceiling", rounding(cp::RoundMode::UP)},
          {"cos", of_reals("cos")},
          {"degrees", times("/")},
          {"exp", of_reals("exp")},
          {"floor", rounding(cp::RoundMode::DOWN)},
          {"isfinite", of_reals("is_finite")},
          {"isinf", of_reals("is_inf")},
          {"isnan", of_reals("is_nan")},
          {"ln", of_reals("ln_checked")},
          {"log", {1, 2, logarithm}},
          {"log10", of_reals("log10_checked")},
          {"log2", of_reals("log2_checked")},
          {"mod", {2, 2, [](Name, const Exprs& given) { return operation("%", given); }}},
          {"pi", {0, 0, pi}},
          {"pow", of_reals("power", 2)},
          {"power", of_reals("power", 2)},
          {"radians", times("*")},
          {"round", rounding(cp::RoundMode::HALF_TOWARDS_INFINITY)},
          {"sign", {1, 1, sign}},
          {"sin", of_reals("sin")},
          {"sqrt", of_reals("sqrt_checked")},
          {"tan", of_reals("tan")},
          {"trunc", rounding(cp::RoundMode::TOWARDS_ZERO)}};
}

}  // namespace tenon::detail::expr
