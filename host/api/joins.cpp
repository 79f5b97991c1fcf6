#include "host/api/joins.hpp"

#include "host/api/join_call.hpp"
#include "host/sql/binder/pairs.hpp"

namespace tenon::detail {
namespace {

template <class Options>
JoinOptions shared_options(const Options& options) {
  JoinOptions shared{.on = options.on,
                     .how = options.how,
                     .keep_order = true,
                     .nulls_equal = options.nulls_equal,
                     .keys_as_text = options.keys_as_text,
                     .suffix = options.suffix,
                     .select = options.select,
                     .limit = options.limit,
                     .max_rows = options.max_rows,
                     .normalize = options.normalize,
                     .condition = options.condition,
                     .indicator = options.indicator};
  if constexpr (requires { options.keep_order; }) {
    shared.keep_order = options.keep_order;
    shared.where = options.where;
    shared.agg = options.agg;
  }
  return shared;
}

}  // namespace

JoinCall::JoinCall(const JoinOptions& given) : options(given) {
  require_call(!given.on.empty(), "a join needs a key" + advice("Name it with ") + option("on"));
}

JoinCall::JoinCall(const AsofOptions& given)
    : options(shared_options(given)),
      time(kernels::TimeOptions::asof(given.direction, given.tolerance, given.strict, given.how)),
      times{{{given.time.left}, {given.time.right}}},
      offsets(given.offsets) {
  require_call(given.k != 0U, option("k") + " must be at least 1");
  time->closest = given.k.value_or(0);
}

JoinCall::JoinCall(const BandOptions& given)
    : options(shared_options(given)),
      time(kernels::TimeOptions::band(given.before, given.after)),
      times{{{given.time.left}, {given.time.right}}} {}

JoinCall::JoinCall(const OverlapOptions& given)
    : options(shared_options(given)), times{given.left_span, given.right_span} {
  const auto [fewer, more] = std::minmax({times[0].size(), times[1].size()});
  require_call(fewer >= 1 && more == 2,
               "an overlap needs a start and an end on each side, or a point on one" +
                   advice("Name them with ") + option("span"));
  const auto kind_of = [&](const std::vector<std::string>& span) {
    using enum kernels::SpanKind;
    return span.size() == 1 ? point : given.closed ? closed : half_open;
  };
  time = kernels::TimeOptions::overlap(kind_of(times[0]), kind_of(times[1]));
}

Sides JoinCall::sides_of(const Input& left, const Input& right) const {
  Sides sides(left, right, options.on, {options.keys_as_text, options.normalize});
  if (time) sides.find_times(times[0], times[1]);
  return sides;
}

std::shared_ptr<Rows> JoinCall::rows(const Limits& limits, const Input& left, const Input& right,
                                     const Context& context) const {
  PairJoinPlan plan{.sides = sides_of(left, right), .time = time, .offsets = offsets};
  const SchemaPtr pair =
      Layout(Layout::inner_columns(plan.sides, options.suffix, plan.is_asof())).schema();
  if (!options.condition.empty()) plan.conditions = sql::pair_conditions(options.condition, *pair);
  if (options.agg.empty()) return pair_join(limits, plan, options, context);

  require_call(
      options.how == How::inner || options.how == How::left,
      option("agg") + " gives each left row once, so " + option("how") + " is inner or left");
  auto [measures, results] =
      sql::pair_aggregates(options.agg, *pair, plan.sides.left.own_columns());
  plan.aggregates = {std::move(measures), std::move(results)};
  JoinOptions in_order = options;
  in_order.keep_order = true;
  return pair_join(limits, plan, in_order, context);
}

template <class Options>
std::shared_ptr<Rows> join_within(const Limits& limits, const Input& left, const Input& right,
                                  const Options& options, const Context& context) {
  return JoinCall(options).rows(limits, left, right, context);
}

template std::shared_ptr<Rows> join_within(const Limits&, const Input&, const Input&,
                                           const JoinOptions&, const Context&);
template std::shared_ptr<Rows> join_within(const Limits&, const Input&, const Input&,
                                           const AsofOptions&, const Context&);
template std::shared_ptr<Rows> join_within(const Limits&, const Input&, const Input&,
                                           const BandOptions&, const Context&);
template std::shared_ptr<Rows> join_within(const Limits&, const Input&, const Input&,
                                           const OverlapOptions&, const Context&);

}  // namespace tenon::detail

namespace tenon {

std::shared_ptr<Rows> join(const Input& left, const Input& right, const JoinOptions& options,
                           const Context& context) {
  return detail::join_within({}, left, right, options, context);
}

std::shared_ptr<Rows> asof(const Input& left, const Input& right, const AsofOptions& options,
                           const Context& context) {
  return detail::join_within({}, left, right, options, context);
}

std::shared_ptr<Rows> band(const Input& left, const Input& right, const BandOptions& options,
                           const Context& context) {
  return detail::join_within({}, left, right, options, context);
}

std::shared_ptr<Rows> overlap(const Input& left, const Input& right, const OverlapOptions& options,
                              const Context& context) {
  return detail::join_within({}, left, right, options, context);
}

}  // namespace tenon
