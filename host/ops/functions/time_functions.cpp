// A time with a zone is taken in UTC.
#include <arrow/compute/api_scalar.h>

#include <chrono>

#include "host/ops/functions/by_row.hpp"

namespace tenon::detail::expr {
namespace {

namespace cp = arrow::compute;

Expr as_timestamp(const Expr& time) { return converted(time, type_named("timestamp", {})); }

/// A date, a time of day, or a timestamp with no zone.
Expr time_operand(const std::string& user, const Expr& given) {
  Expr time = plain(given);
  const Family family = family_of(time);
  if (family == Family::null || (is_string(time) && time->value.is_scalar()))
    return as_timestamp(time);
  if (family == Family::zoned_timestamp)
    return converted(
        time, arrow::timestamp(static_cast<const arrow::TimestampType&>(*time->type).unit()));
  require_call(family >= Family::date && family <= Family::local_timestamp,
               user + " takes a date or a time here, not " + text_of(time) + " (" +
                   time->type->ToString() + ")");
  return time;
}

Expr with_clock(const Expr& time) {
  return family_of(time) == Family::date ? as_timestamp(time) : time;
}

/// In lower case and the singular.
std::string unit_in(const std::string& user, const Expr& operand) {
  std::string unit = lower_case(text_constant(user, operand));
  if (unit.ends_with('s')) unit.pop_back();
  return unit;
}

Expr times_plus(const Expr& larger, std::int64_t factor, const Expr& smaller) {
  return arithmetic("+", arithmetic("*", larger, integer_literal(factor)), smaller);
}

const std::map<std::string, const char*>& plain_parts() {
  static const std::map<std::string, const char*> parts = {
      {"year", "year"},       {"quarter", "quarter"},       {"month", "month"},
      {"week", "iso_week"},   {"isoyear", "iso_year"},      {"day", "day"},
      {"doy", "day_of_year"}, {"dayofyear", "day_of_year"}, {"dayofmonth", "day"},
      {"hour", "hour"},       {"minute", "minute"},         {"second", "second"}};
  return parts;
}

Expr part_of(const std::string& part, const Expr& given) {
  if (part == "epoch" && family_of(given) == Family::duration) {
    const Expr ticks = converted(plain(given), arrow::int64());
    return arithmetic("/", ticks,
                      integer_literal(1'000'000'000 / nanoseconds_per_tick(*plain(given)->type)));
  }
  const Expr time = time_operand(part, given);
  if (part == "epoch")
    return arithmetic("/", converted(as_timestamp(time), arrow::int64()),
                      integer_literal(1'000'000));
  if (part == "dow" || part == "dayofweek" || part == "isodow") {
    const bool is_iso = part == "isodow";
    return call(part, {time},
                computing("day_of_week", cp::DayOfWeekOptions(!is_iso, is_iso ? 1 : 7)));
  }
  if (part == "millisecond" || part == "microsecond")
    return times_plus(part_of(part == "millisecond" ? "second" : "millisecond", time), 1000,
                      call(part, {with_clock(time)}, computing(part)));
  require_call(plain_parts().contains(part), "a time has no part " + quote(part));
  const bool is_of_clock = part == "hour" || part == "minute" || part == "second";
  return call(part, {is_of_clock ? with_clock(time) : time}, computing(plain_parts().at(part)));
}

Expr truncated(const std::string& name, const Exprs& given) {
  using Unit = cp::CalendarUnit;
  static const std::map<std::string, Unit> units = {{"year", Unit::YEAR},
                                                    {"quarter", Unit::QUARTER},
                                                    {"month", Unit::MONTH},
                                                    {"week", Unit::WEEK},
                                                    {"day", Unit::DAY},
                                                    {"hour", Unit::HOUR},
                                                    {"minute", Unit::MINUTE},
                                                    {"second", Unit::SECOND},
                                                    {"millisecond", Unit::MILLISECOND},
                                                    {"microsecond", Unit::MICROSECOND}};
  const std::string unit = unit_in(name, given[0]);
  require_call(units.contains(unit), name + " has no unit " + quote(unit));
  const Expr start =
      call(name, {given[0], with_clock(time_operand(name, given[1]))},
           [floor = computing("floor_temporal", cp::RoundTemporalOptions(1, units.at(unit)))](
               const Values& values) { return floor({values[1]}); });
  return family_of(given[1]) == Family::zoned_timestamp ? converted(start, plain(given[1])->type)
                                                        : start;
}

/// The number of the unit's boundaries between two times. Weeks are whole weeks.
Expr time_between(const std::string& name, const Exprs& given) {
  const std::string unit = unit_in(name, given[0]);
  const Exprs times = unified(
      {with_clock(time_operand(name, given[1])), with_clock(time_operand(name, given[2]))}, name);
  const auto between = [&](const std::string& own) {
    return call(own + "s_between", times, computing(own + "s_between"));
  };
  if (unit == "month")
    return times_plus(between("year"), 12,
                      arithmetic("-", part_of(unit, times[1]), part_of(unit, times[0])));
  if (unit == "week")
    return converted(function("trunc", {arithmetic("/", between("day"), integer_literal(7))}),
                     arrow::int64());
  require_call(unit == "quarter" || (time_step(unit) && unit.size() > 2),
               name + " has no unit " + quote(unit));
  return between(unit);
}

Expr made_date(const std::string& name, const Exprs& given) {
  namespace chrono = std::chrono;
  const auto days = [](std::int64_t year, std::int64_t month, std::int64_t day) {
    const auto within = [](std::int64_t number, int most) { return number >= 0 && number <= most; };
    const chrono::year_month_day date =
        chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
    if (!within(year, 9999) || !within(month, 12) || !within(day, 31) || !date.ok())
      throw Error(ErrorKind::bad_data, "there is no such date");
    return static_cast<std::int32_t>(chrono::sys_days(date).time_since_epoch().count());
  };
  return converted(
      by_row<std::int32_t, std::int64_t, std::int64_t, std::int64_t>(name, given, days),
      arrow::date32());
}

Expr month_end(const std::string& name, const Exprs& given) {
  const Expr start = truncated(name, {string_literal("month"), given[0]});
  return arithmetic("-",
                    converted(arithmetic("+", start, interval_literal("1 month")), arrow::date32()),
                    integer_literal(1));
}

Expr from_seconds(const std::string& name, const Exprs& given) {
  require_call(is_number(given[0]) || family_of(given[0]) == Family::null,
               name + " takes seconds, not " + given[0]->type->ToString());
  const Expr microseconds = arithmetic("*", given[0], integer_literal(1'000'000));
  return converted(converted(microseconds, arrow::int64()),
                   type_named(name == "to_timestamp" ? "timestamptz" : "timestamp", {}));
}

/// Arrow's %S would write the fraction too, so the time is cut to seconds.
Expr by_format(const std::string& name, const Exprs& given) {
  const std::string format = text_constant(name, given[1]);
  for (std::size_t place = 0; (place = format.find('%', place)) != std::string::npos; place += 2) {
    require_call(std::string_view("aAbBdHIjmMpSyY%").find(format[place + 1]) != std::string::npos,
                 name + " does not know " + quote(format.substr(place, 2)));
  }
  const bool writes = name == "strftime";
  const Expr operand =
      writes ? converted(truncated(name, {string_literal("second"), time_operand(name, given[0])}),
                         arrow::timestamp(arrow::TimeUnit::SECOND))
             : text_operand(name, given[0]);
  const Expression::Apply apply =
      writes ? computing(name, cp::StrftimeOptions(format))
             : computing(name, cp::StrptimeOptions(format, arrow::TimeUnit::MICRO));
  return call(name, {operand, given[1]},
              [apply](const Values& values) { return apply({values[0]}); });
}

}  // namespace

FunctionTable time_functions() {
  const Function named_part = {2, 2, [](const std::string& name, const Exprs& given) {
                                 return part_of(unit_in(name, given[0]), given[1]);
                               }};
  FunctionTable table = {{"date_diff", {3, 3, time_between}},
                         {"datediff", {3, 3, time_between}},
                         {"date_part", named_part},
                         {"extract", named_part},
                         {"date_trunc", {2, 2, truncated}},
                         {"from_unixtime", {1, 1, from_seconds}},
                         {"last_day", {1, 1, month_end}},
                         {"make_date", {3, 3, made_date}},
                         {"strftime", {2, 2, by_format}},
                         {"strptime", {2, 2, by_format}},
                         {"to_timestamp", {1, 1, from_seconds}}};
  for (const char* part :
       {"year", "quarter", "month", "week", "isoyear", "day", "dayofyear", "dayofmonth",
        "dayofweek", "isodow", "hour", "minute", "second", "millisecond", "microsecond", "epoch"}) {
    table[part] = {
        1, 1, [](const std::string& name, const Exprs& given) { return part_of(name, given[0]); }};
  }
  return table;
}

}  // namespace tenon::detail::expr
