// Integers are 64-bit and decimals have 38 digits. A result that does not fit is an error.
#include <arrow/compute/api.h>

#include <chrono>
#include <map>

#include "host/base/memory.hpp"
#include "host/ops/expr/decimals.hpp"
#include "host/ops/expr/functions.hpp"

namespace tenon::detail::expr {
namespace {

constexpr std::int64_t day_nanoseconds = 86'400'000'000'000;

/// No join needs these casts, as it compares exact values.
Expr widened(const Expr& expr, const TypePtr& type) {
  return in_one_type({expr, column("", type)}).value()[0];
}

/// As int64, decimal or double.
Expr wide_number(const Expr& given) {
  Expr expr = plain(given);
  if (family_of(expr) == Family::decimal) return expr;
  return widened(expr, family_of(expr) == Family::floating ? arrow::float64() : arrow::int64());
}

const arrow::DecimalType& decimal_type(const arrow::Datum& value) {
  return static_cast<const arrow::DecimalType&>(*value.type());
}

arrow::Datum checked_cast(const arrow::Datum& value, const TypePtr& type) {
  return unwrap(arrow::compute::Cast(value, type));
}

/// Arrow's results grow by their operands' digits, and it refuses a type that would pass 38.
arrow::Datum on_decimals(const std::string& function, Values operands) {
  int digits = 1;
  for (arrow::Datum& operand : operands) {
    if (operand.type()->id() == arrow::Type::INT64)
      operand = checked_cast(operand, arrow::decimal128(19, 0));
    digits += decimal_type(operand).precision();
  }
  const auto is_256 = [](const arrow::Datum& operand) {
    return operand.type()->byte_width() == 32;
  };
  if (digits <= 38 || std::ranges::any_of(operands, is_256)) return compute(function, operands);
  for (arrow::Datum& operand : operands) {
    const arrow::DecimalType& type = decimal_type(operand);
    operand =
        checked_cast(operand, arrow::decimal256(std::min(type.precision(), 37), type.scale()));
  }
  const arrow::Datum wide = compute(function, operands);
  require_call(decimal_type(wide).scale() <= 38,
               "the result would have more than 38 decimal places");
  return checked_cast(wide, arrow::decimal128(std::min(decimal_type(wide).precision(), 38),
                                              decimal_type(wide).scale()));
}

Expr on_numbers(const std::string& symbol, const std::string& function, Exprs operands) {
  for (Expr& operand : operands) operand = wide_number(operand);
  const auto any_is = [&](Family family) {
    return family_of(operands[0]) == family || family_of(operands[1]) == family;
  };
  if (symbol == "/" || any_is(Family::floating)) {
    for (Expr& operand : operands) operand = converted(operand, arrow::float64());
    return call(symbol, operands, computing(function));
  }
  if (!any_is(Family::decimal)) return call(symbol, operands, computing(function + "_checked"));
  Expr by_arrow = call(symbol, operands,
                       [function](const Values& values) { return on_decimals(function, values); });
  if (symbol == "%" || by_arrow->type->id() != arrow::Type::DECIMAL128) return by_arrow;
  return call(symbol, operands, [sign = symbol[0], type = by_arrow->type](const Values& values) {
    return decimal_arithmetic(sign, values[0], values[1], type);
  });
}

Expr ticks_of(const Expr& time) {
  return converted(time->type->byte_width() == 4 ? converted(time, arrow::int32()) : time,
                   arrow::int64());
}

/// A day past the new month's end becomes its last. A zoned time moves in UTC.
arrow::Datum add_months(const arrow::Datum& times, std::int64_t months) {
  namespace chrono = std::chrono;
  const auto data = as_array(times, 1)->data()->Copy();
  const std::int64_t day_ticks = day_nanoseconds / nanoseconds_per_tick(*data->type);
  const Vector<std::int64_t> moved(data->offset + data->length);
  for (std::int64_t i = 0; i < data->length; ++i) {
    const std::int64_t ticks = data->IsValid(i) ? data->GetValues<std::int64_t>(1)[i] : 0;
    const std::int64_t days = ticks / day_ticks - (ticks % day_ticks < 0);
    const chrono::year_month_day date{chrono::sys_days(chrono::days(days))};
    const chrono::year_month month = date.year() / date.month() + chrono::months(months);
    const chrono::sys_days day = month / std::min(date.day(), (month / chrono::last).day());
    const __int128_t exact = ticks + __int128_t{day.time_since_epoch().count() - days} * day_ticks;
    moved[data->offset + i] = static_cast<std::int64_t>(exact);
    if (std::abs(days) + 31 * std::abs(months) > 10'000'000 || moved[data->offset + i] != exact)
      throw Error(ErrorKind::bad_data, "overflow");
  }
  data->buffers[1] = moved.buffer();
  return data;
}

/// + or - with a date, timestamp or interval; null for a pair that has no meaning.
Expr on_times(const std::string& symbol, const std::string& function, const Expr& left,
              const Expr& right) {
  const Family a = family_of(left);
  const Family b = family_of(right);
  const bool is_moment = a == Family::date || is_timestamp(left);
  if (a == Family::date && (b == Family::integer || (b == a && symbol == "-"))) {
    const Exprs operands = {converted(left, arrow::date32()),
                            b == a ? converted(right, arrow::date32()) : wide_number(right)};
    return call(symbol, operands, [function, gives_date = b != a](Values values) {
      for (arrow::Datum& value : values) {
        if (value.type()->id() == arrow::Type::DATE32)
          value = checked_cast(checked_cast(value, arrow::int32()), arrow::int64());
      }
      const arrow::Datum days = compute(function, values);
      return gives_date ? checked_cast(checked_cast(days, arrow::int32()), arrow::date32()) : days;
    });
  }
  const Expr moment = a == Family::date ? converted(left, type_named("timestamp", {})) : left;
  if (is_moment && right->type->id() == arrow::Type::INTERVAL_MONTHS &&
      right->kind == Expression::Kind::literal) {
    const std::int64_t months = right->value.scalar_as<arrow::MonthIntervalScalar>().value;
    return call(symbol, {moment, right},
                [by = symbol == "+" ? months : -months](const Values& values) {
                  return add_months(values[0], by);
                });
  }
  if (b == Family::duration && (is_moment || a == b))
    return call(symbol, {moment, right}, computing(function));
  const std::optional<Exprs> both = in_one_type({left, right});
  return symbol == "-" && is_moment && both ? call(symbol, *both, computing(function)) : nullptr;
}

Expr on_magnitude(const std::string& name, const std::string& function, const Expr& operand) {
  if (family_of(operand) == Family::duration)
    return call(name, {plain(operand)}, computing(function));
  require_call(is_number(operand) || family_of(operand) == Family::null,
               name + " takes a number, not " + operand->type->ToString());
  return call(name, {wide_number(operand)}, computing(function));
}

}  // namespace

Expr arithmetic(const std::string& symbol, const Expr& left, const Expr& right) {
  static const std::map<std::string, std::string> functions = {
      {"+", "add"}, {"-", "subtract"}, {"*", "multiply"}, {"/", "divide"}, {"%", "remainder"}};
  const std::string& function = functions.at(symbol);
  const auto is_null = [](const Expr& expr) { return family_of(expr) == Family::null; };
  const auto counts = [&](const Expr& expr) { return is_number(expr) || is_null(expr); };
  if (counts(left) && counts(right)) return on_numbers(symbol, function, {left, right});
  if (is_null(left) || is_null(right)) return null_of(arrow::null());
  // MaxCompute's functions give a time as milliseconds, which its queries divide.
  if (symbol == "/" && is_timestamp(left) && is_number(right)) {
    const Expr milliseconds = converted(plain(left), arrow::timestamp(arrow::TimeUnit::MILLI));
    return arithmetic(symbol, ticks_of(milliseconds), right);
  }
  Expr result;
  if (symbol == "+" || symbol == "-")
    result = on_times(symbol, function + "_checked", plain(left), plain(right));
  if (symbol == "+" && !result)
    result = on_times(symbol, function + "_checked", plain(right), plain(left));
  require_call(result != nullptr, "there is no " + left->type->ToString() + ' ' + symbol + ' ' +
                                      right->type->ToString());
  return result;
}

Expr negated(const Expr& operand) { return on_magnitude("-", "negate_checked", operand); }
Expr absolute(const Expr& operand) { return on_magnitude("abs", "abs_checked", operand); }

}  // namespace tenon::detail::expr
