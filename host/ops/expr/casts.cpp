#include "host/ops/expr/casts.hpp"

#include <arrow/compute/api.h>

#include <cmath>
#include <map>

#include "host/base/names.hpp"
#include "host/column/convert.hpp"
#include "host/column/gather.hpp"
#include "host/ops/expr/decimals.hpp"

namespace tenon::detail::expr {
namespace {

namespace cp = arrow::compute;
using arrow::Type;

ArrayPtr lossy_cast(const ArrayPtr& values, const TypePtr& type) {
  cp::CastOptions options;
  options.allow_float_truncate = options.allow_time_truncate = true;
  return unwrap(cp::Cast(*values, type, options));
}

/// Arrow multiplies by an inexact power of ten, so its 0.3 is not the double 0.3. This divides.
ArrayPtr decimals_as_doubles(const ArrayPtr& values) {
  const auto& type = static_cast<const arrow::DecimalType&>(*values->type());
  const ArrayPtr digits =
      unwrap(values->View(unwrap(arrow::DecimalType::Make(type.id(), type.precision(), 0))));
  return compute("divide",
                 {lossy_cast(digits, arrow::float64()), arrow::Datum(std::pow(10.0, type.scale()))})
      .make_array();
}

ArrayPtr as_exact_number(ArrayPtr values, const TypePtr& type) {
  if (ArrayPtr widened = as_wider_decimal(values, type)) return widened;
  const Family from = family_of(values->type());
  const TypePtr widest = arrow::decimal256(76, scale_of(*values->type()));
  if (from == Family::floating && arrow::is_integer(type->id())) {
    values = compute("round", {values}).make_array();
  } else if (from == Family::decimal && scale_of(*widest) > scale_of(*type)) {
    const cp::RoundOptions rounding(scale_of(*type), cp::RoundMode::HALF_TOWARDS_INFINITY);
    values = compute("round", {cast(values, widest)}, &rounding).make_array();
  } else if (from <= Family::integer && arrow::is_decimal(type->id())) {
    // Arrow would refuse a narrow decimal by the integers' type, whatever their values.
    values = cast(from == Family::boolean ? cast(values, arrow::int8()) : values, widest);
  }
  return cast(values, type);
}

ArrayPtr convert(const ArrayPtr& given, const TypePtr& type) {
  ArrayPtr values = plain_values(given);
  const Family from = family_of(values->type());
  const Family to = family_of(type);
  if (from == Family::null || to == Family::bytes) return as_type(given, type);
  if (to == Family::integer || to == Family::decimal) return as_exact_number(values, type);
  if (from == Family::decimal && to == Family::floating) values = decimals_as_doubles(values);
  if (from == Family::bytes && to == Family::zoned_timestamp && !cp::Cast(*values, type).ok())
    values = cast(values, arrow::timestamp(static_cast<const arrow::TimestampType&>(*type).unit()));
  if (from == Family::zoned_timestamp && to != from)  // Arrow would take a date in its own zone
    values = cast(
        values, arrow::timestamp(static_cast<const arrow::TimestampType&>(*values->type()).unit()));
  if (from == Family::bytes && to == Family::time) {
    const arrow::Datum dated =
        compute("binary_join_element_wise",
                {arrow::Datum("1970-01-01"), cast(values, arrow::utf8()), arrow::Datum(" ")});
    values = cast(dated.make_array(), arrow::timestamp(arrow::TimeUnit::NANO));
  }
  return lossy_cast(values, type);
}

Expr cast_to(const Expr& expr, const TypePtr& type, bool is_exact) {
  if (expr->type->Equals(type)) return expr;
  const auto apply = [type](const Values& operands) -> arrow::Datum {
    const ArrayPtr values = convert(as_array(operands[0], 1), type);
    if (operands[0].is_scalar()) return unwrap(values->GetScalar(0));
    return values;
  };
  return call(type->ToString(), {expr}, apply, is_exact);
}

/// A literal as that type, if it is such a value; else null.
Expr fitted(const Expr& value, const TypePtr& type) {
  const Family to = family_of(type);
  const bool reads_as_other = is_string(value) && to != Family::bytes && to != Family::null;
  const bool is_alike = family_of(value) == to || (is_number(value) && to == Family::floating) ||
                        (is_timestamp(value) && to == Family::zoned_timestamp);
  if (!reads_as_other && !is_alike) return nullptr;
  try {
    Expr cast = cast_to(value, type, false);
    const bool is_rounded = !reads_as_other && to != Family::floating &&
                            cast_to(cast, value->type, false)->value != value->value;
    return is_rounded ? nullptr : cast;
  } catch (const Error&) {
    return nullptr;
  }
}

TypePtr type_for_both(const TypePtr& a, const TypePtr& b) {
  const auto [low, high] = std::minmax({family_of(a), family_of(b)});
  if (low == Family::date && (high == Family::local_timestamp || high == Family::zoned_timestamp))
    return family_of(a) == high ? a : b;
  const bool mixes_floats = (low == Family::integer && high == Family::floating) ||
                            (low == Family::floating && high == Family::decimal);
  return mixes_floats ? arrow::float64() : type_holding_both(a, b);
}

bool is_exact(const TypePtr& from, const TypePtr& to) {
  const bool rounds =
      arrow::is_floating(to->id()) && arrow::is_integer(from->id()) && from->byte_width() == 8;
  return comparable(from, to) && !rounds;
}

}  // namespace

arrow::Datum compute(const std::string& function, const Values& operands,
                     const cp::FunctionOptions* options) {
  register_compute_functions();
  return unwrap(cp::CallFunction(function, operands, options));
}

Expression::Apply computing(std::string function) {
  return [function = std::move(function)](const Values& operands) {
    return compute(function, operands);
  };
}

bool is_number(const Expr& expr) {
  return family_of(expr) >= Family::integer && family_of(expr) <= Family::decimal;
}

bool is_timestamp(const Expr& expr) { return plain_type(expr->type)->id() == Type::TIMESTAMP; }
bool is_string(const Expr& expr) { return is_text(plain_type(expr->type)->id()); }

TypePtr type_named(const std::string& name, const std::vector<int>& sizes) {
  if (name == "decimal" || name == "numeric") {
    const int digits = sizes.empty() ? 18 : sizes[0];
    const int scale = sizes.empty() ? 3 : sizes.size() > 1 ? sizes[1] : 0;
    require_call(sizes.size() <= 2 && digits >= 1 && digits <= 38 && scale <= digits,
                 "a decimal has 1 to 38 digits, of which some may be decimal places");
    return arrow::decimal128(digits, scale);
  }
  constexpr auto micro = arrow::TimeUnit::MICRO;
  static const std::map<std::string, TypePtr> types = {
      {"boolean", arrow::boolean()},
      {"bool", arrow::boolean()},
      {"tinyint", arrow::int8()},
      {"smallint", arrow::int16()},
      {"int", arrow::int32()},
      {"integer", arrow::int32()},
      {"bigint", arrow::int64()},
      {"int2", arrow::int16()},
      {"int4", arrow::int32()},
      {"int8", arrow::int64()},
      {"ubigint", arrow::uint64()},
      {"hugeint", arrow::decimal128(38, 0)},
      {"char", arrow::utf8()},
      {"float", arrow::float32()},
      {"real", arrow::float32()},
      {"double", arrow::float64()},
      {"varchar", arrow::utf8()},
      {"string", arrow::utf8()},
      {"text", arrow::utf8()},
      {"date", arrow::date32()},
      {"time", arrow::time64(micro)},
      {"timestamp", arrow::timestamp(micro)},
      {"datetime", arrow::timestamp(micro)},
      {"timestamptz", arrow::timestamp(micro, "UTC")}};
  if (types.contains(name)) {
    require_call(sizes.empty() || name.ends_with("char"), quote(name) + " takes no size");
    return types.at(name);
  }
  std::vector<std::string> names = {"decimal"};
  for (const auto& entry : types) names.push_back(entry.first);
  throw Error(ErrorKind::wrong_call,
              "there is no type " + quote(name) + "." + suggestion(names, name));
}

Expr converted(const Expr& expr, const TypePtr& type) { return cast_to(expr, type, false); }

Expr plain(const Expr& expr) {
  TypePtr type = plain_type(expr->type);
  switch (type->id()) {
    case Type::STRING_VIEW: type = arrow::large_utf8(); break;
    case Type::BINARY_VIEW: type = arrow::large_binary(); break;
    case Type::HALF_FLOAT: type = arrow::float32(); break;
    case Type::DECIMAL32:
    case Type::DECIMAL64: type = arrow::decimal128(18, scale_of(*type)); break;
    default: break;
  }
  return cast_to(expr, type, true);
}

Expr as_condition(const Expr& expr) {
  require_call(family_of(expr) <= Family::boolean,
               text_of(expr) + " is " + expr->type->ToString() + ", where true or false is needed");
  return cast_to(expr, arrow::boolean(), true);
}

std::optional<Exprs> in_one_type(const Exprs& exprs) {
  const auto is_literal = [](const Expr& expr) { return expr->kind == Expression::Kind::literal; };
  // Text goes last, so that it is read as the type of all the others.
  const auto turn_of = [&](const Expr& expr) { return is_literal(expr) ? 1 + is_string(expr) : 0; };
  Exprs all;
  for (const Expr& expr : exprs) all.push_back(plain(expr));
  TypePtr type = arrow::null();
  for (const int turn : {0, 1, 2}) {
    for (Expr& expr : all) {
      if (turn_of(expr) != turn) continue;
      Expr fit = turn > 0 ? fitted(expr, type) : nullptr;
      if (!fit && turn > 0 && (type->id() == Type::TIMESTAMP || type->id() == Type::DATE32)) {
        const bool is_zoned = family_of(type) == Family::zoned_timestamp;
        fit = fitted(expr, type_named(is_zoned ? "timestamptz" : "timestamp", {}));
      }
      if (fit) expr = fit;
      type = type_for_both(type, expr->type);
      if (!type) return {};
    }
  }
  for (Expr& expr : all) expr = cast_to(expr, type, is_exact(expr->type, type));
  return all;
}

}  // namespace tenon::detail::expr
