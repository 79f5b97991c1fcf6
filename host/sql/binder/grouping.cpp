#include "host/sql/binder/grouping.hpp"

#include "host/ops/expr/functions.hpp"

namespace tenon::detail::sql {

void Grouping::add_key(const Expr& key, const Expr& value) {
  require_call(holds_all(input_.columns, value), "GROUP BY cannot take an aggregate");
  const Expr held = as_column(input_, groupable(value), namer_);
  keys_.push_back({held, key});
  if (results_.insert(held).second) aggregate_.keys.push_back(held);
}

const Window& Grouping::add_window(Window window, const Expr& time) {
  // A column of its own, even if the time is int64 already, since windows overwrite it.
  const Expr ticks = call("ticks", {converted(time, arrow::int64())},
                          [](const Values& values) { return values[0]; });
  window.ticks = as_column(input_, ticks, namer_, "time");
  window.start = column(namer_("window_start"), time->type);
  window.end = column(namer_("window_end"), time->type);
  results_.insert({window.start, window.end});
  return aggregate_.window.emplace(window);
}

Expr Grouping::add_measure(Measure measure) {
  require_call(!aggregate_.window || !measure.is_holistic(),
               "a stream's window takes no DISTINCT and no quantile");
  if (measure.operand) measure.operand = as_column(input_, measure.operand, namer_);
  for (const Measure& known : aggregate_.measures) {
    if (known.function == measure.function && known.is_distinct == measure.is_distinct &&
        known.fraction == measure.fraction &&
        (!measure.operand || same(known.operand, measure.operand)))
      return known.column;
  }
  const std::string name = !measure.operand
                               ? "count(*)"
                               : measure.function + (measure.is_distinct ? "(DISTINCT " : "(") +
                                     measure.operand->name + ')';
  measure.column = column(namer_(name), measure.column->type);
  results_.insert(measure.column);
  return aggregate_.measures.emplace_back(measure).column;
}

Expr Grouping::measure(AggregateCall aggregate) {
  aggregate.is_streamed = aggregate_.window.has_value();
  return aggregate_value(std::move(aggregate), std::bind_front(&Grouping::add_measure, this));
}

Expr Grouping::last(const Expr& value) { return add_measure({value, "last", value}); }

Expr Grouping::of_groups(const Expr& expr) {
  return rewritten(expr, [&](const Expr& part) -> Expr {
    for (const Assignment& key : keys_) {
      if (same(key.value, part)) return key.column;
    }
    if (part->kind != Expression::Kind::column || results_.contains(part)) return nullptr;
    require_call(
        aggregate_.window.has_value(),
        part->name + " must be in GROUP BY, or inside an aggregate; with DISTINCT, selected");
    return last(part);
  });
}

void Grouping::finish(std::string_view text) && {
  stack(input_, std::move(aggregate_), text, std::move(results_));
}

}  // namespace tenon::detail::sql
