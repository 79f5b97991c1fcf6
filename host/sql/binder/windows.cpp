#include "host/sql/binder/windows.hpp"

#include "host/ops/functions/function_table.hpp"

namespace tenon::detail::sql {
namespace {

constexpr std::int64_t most_offset = std::int64_t{1} << 40;

/// Its keys, order, frame values and operand.
std::vector<Expr*> expressions_in(Over& over) {
  std::vector<Expr*> all;
  for (Expr& key : over.keys) all.push_back(&key);
  for (SortKey& key : over.order) all.push_back(&key.column);
  for (Expr& value : over.calls[0].frame.values) all.push_back(&value);
  if (over.calls[0].measure.operand) all.push_back(&over.calls[0].measure.operand);
  return all;
}

/// All that tells two calls on the same expressions apart.
std::string signature_of(const Over& over) {
  const auto& [measure, frame, number] = over.calls[0];
  std::string text = measure.function + " over " + std::to_string(over.keys.size()) + ' ';
  for (const SortKey& key : over.order) text += "adAD"[key.descending + 2 * key.nulls_first];
  for (const auto& offset : frame.offsets) text += offset ? ' ' + std::to_string(*offset) : " all";
  for (const std::int64_t part :
       {number, std::int64_t{frame.counts_rows}, std::ssize(frame.values),
        std::int64_t{measure.is_distinct}, std::bit_cast<std::int64_t>(measure.fraction)})
    text += ' ' + std::to_string(part);
  return text;
}

bool sort_alike(const Over& a, const Over& b) {
  return a.keys == b.keys && std::ranges::equal(a.order, b.order, [](auto& x, auto& y) {
           return x.column == y.column && x.descending == y.descending &&
                  x.nulls_first == y.nulls_first;
         });
}

}  // namespace

void WindowClause::set_frame(const Syntax& syntax,
                             const std::function<Expr(const Syntax&)>& distance) {
  frame = {{0, 0}, syntax.says("rows") != nullptr};
  for (std::size_t end = 0; const Syntax* bound : syntax.all(Tag::bound)) {
    const std::size_t own = end++;
    const bool is_before = bound->says("preceding") != nullptr;
    if (bound->says("current")) continue;
    if (bound->says("unbounded")) {
      require_call(is_before == (own == 0), "a frame cannot end before it starts");
      frame.offsets[own].reset();
    } else if (frame.counts_rows) {
      frame.offsets[own] = (is_before ? -1 : 1) * static_cast<std::int64_t>(std::min<std::uint64_t>(
                                                      whole_number(bound->parts[0]), most_offset));
    } else {
      require_call(order.size() == 1, "RANGE with a distance needs one term in ORDER BY");
      frame.values.resize(3, order[0].column);
      frame.values[1 + own] = arithmetic(is_before == order[0].descending ? "+" : "-",
                                         order[0].column, distance(bound->parts[0]));
    }
  }
  if (frame.values.empty()) return;
  frame.values = unified(frame.values, "RANGE");
  const int width = frame.values[0]->type->byte_width();
  require_call(width == 8 || width == 16 || family_of(frame.values[0]) == Family::date,
               "RANGE cannot measure distances in " + order[0].column->type->ToString());
}

const std::vector<std::string>& WindowCalls::names() {
  static const std::vector<std::string> all = {"cume_dist",    "dense_rank", "first_value", "lag",
                                               "last_value",   "lead",       "nth_value",   "ntile",
                                               "percent_rank", "rank",       "row_number"};
  return all;
}

Expr WindowCalls::add(const AggregateCall& call, const WindowClause& clause) {
  const std::string& name = call.name;
  const Exprs& operands = call.operands;
  if (std::ranges::count(names(), name) == 0) {
    return aggregate_value(call, [&](const Measure& measure) {
      const bool is_whole = (!clause.frame.offsets[0] && !clause.frame.offsets[1]) ||
                            (clause.order.empty() && !clause.frame.counts_rows);
      require_call(is_whole || !measure.is_holistic(),
                   "DISTINCT and quantiles take only a window of the whole partition");
      return add_call({measure, clause.frame}, clause);
    });
  }
  require_call(!call.is_distinct && !call.filter, name + " takes no DISTINCT or FILTER");
  if (name == "lag" || name == "lead") return shifted(call, clause);
  const std::size_t count = name == "nth_value" ? 2 : name == "ntile" || name.ends_with("value");
  require_call(operands.size() == count,
               name + " takes " + std::array{"no value", "one value", "two values"}[count]);
  const std::int64_t number =
      name.starts_with('n') ? std::min(integer_constant(name, operands.back()), most_offset) : 1;
  require_call(number > 0, name + " takes a number above 0");
  if (name.ends_with("value")) {
    return add_call({{column("", operands[0]->type), "nth_value", operands[0]},
                     clause.frame,
                     name == "last_value" ? 0 : number},
                    clause);
  }
  const auto counting = [&](const std::string& function, Frame frame = {}) {
    return add_call({{column("", arrow::int64()), function}, std::move(frame), number}, clause);
  };
  if (name != "cume_dist" && name != "percent_rank") return counting(name);
  const Expr all = counting("count_all", {{}});
  if (name == "cume_dist") return arithmetic("/", counting("count_all"), all);
  const Expr one = integer_literal(1);
  return arithmetic("/", arithmetic("-", counting("rank"), one),
                    function("greatest", {arithmetic("-", all, one), one}));
}

/// The value in a frame of one row.
Expr WindowCalls::shifted(const AggregateCall& call, const WindowClause& clause) {
  const Exprs& operands = call.operands;
  require_call(!operands.empty() && operands.size() <= 3, call.name + " takes one to 3 values");
  const std::int64_t offset =
      (call.name == "lag" ? -1 : 1) *
      (operands.size() > 1
           ? std::clamp(integer_constant(call.name, operands[1]), -most_offset, most_offset)
           : 1);
  const Frame frame{{offset, offset}, true};
  Expr value =
      add_call({{column("", operands[0]->type), "nth_value", operands[0]}, frame, 1}, clause);
  if (operands.size() < 3) return value;
  const Expr rows = add_call({{column("", arrow::int64()), "count_all"}, frame}, clause);
  return first_that_holds({compared(">", rows, integer_literal(0)), value, operands[2]});
}

Expr WindowCalls::add_call(WindowCall call, const WindowClause& clause) {
  Over over{clause.keys, clause.order, {std::move(call)}};
  Exprs operands;
  for (const Expr* one : expressions_in(over)) {
    require_call(!are_in(*one), "a window function cannot stand in another");
    operands.push_back(*one);
  }
  const std::string name = signature_of(over);
  calls_.emplace(name, over);
  return pending(name, over.calls[0].measure.column->type, std::move(operands));
}

bool WindowCalls::is_call(const Expr& expr) const {
  return expr->kind == Expression::Kind::pending && calls_.contains(expr->name);
}

bool WindowCalls::are_in(const Expr& expr) const {
  return !calls_.empty() && any_part(expr, [&](const Expr& part) { return is_call(part); });
}

Over WindowCalls::over_for(const Expr& placeholder, Node& rows) {
  Over over = calls_.at(placeholder->name);
  for (std::size_t i = 0; Expr * one : expressions_in(over))
    *one = as_column(rows, placeholder->operands[i++], namer_);
  Measure& measure = over.calls[0].measure;
  measure.column =
      column(namer_(measure.function + '(' + (measure.operand ? measure.operand->name : "") + ')'),
             placeholder->type);
  return over;
}

// All operands are computed first, so that calls with one order can share a sort.
void WindowCalls::attach(Node& rows, const std::vector<Expr*>& exprs, std::string_view text) {
  std::vector<Assignment> known;
  std::vector<Over> steps;
  const auto column_for = [&](const Expr& part) -> Expr {
    if (!is_call(part)) return nullptr;
    for (const auto& [made, placeholder] : known) {
      if (same(placeholder, part)) return made;
    }
    const Over own = over_for(part, rows);
    const auto step =
        std::ranges::find_if(steps, [&](const Over& one) { return sort_alike(one, own); });
    if (step == steps.end()) {
      steps.push_back(own);
    } else {
      step->calls.push_back(own.calls[0]);
    }
    known.push_back({own.calls[0].measure.column, part});
    return known.back().column;
  };
  for (Expr* one : exprs) {
    if (are_in(*one)) *one = rewritten(*one, column_for);
  }
  for (Over& step : steps) {
    ColumnSet columns = rows.columns;
    for (const WindowCall& call : step.calls) columns.insert(call.measure.column);
    stack(rows, std::move(step), text, std::move(columns));
  }
}

}  // namespace tenon::detail::sql
