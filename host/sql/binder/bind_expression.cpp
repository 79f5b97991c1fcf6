#include "host/ops/functions/function_table.hpp"
#include "host/sql/binder/binder.hpp"

namespace tenon::detail::sql {
namespace {

template <class Item>
bool is_among(const std::vector<Item>& items, const Item& item) {
  return std::ranges::find(items, item) != items.end();
}

std::string table_in(const Syntax& column) {
  return column.parts.size() > 1 ? column.parts[0].value : "";
}

/// Such as the FROM of extract(year FROM day).
bool takes_keyword(const std::string& function, const std::string& word) {
  if (word == "*" || word == "distinct") return true;
  if (word == "in") return function == "position";
  if (word == "for") return function == "substring";
  return function == "trim" ||
         (word == "from" && (function == "substring" || function == "extract"));
}

bool is_moment_or_literal(const Expr& expr) {
  return is_timestamp(expr) || expr->value.is_scalar();
}

}  // namespace

TypePtr bind_type(const Syntax& type) {
  std::vector<int> sizes;
  for (const Syntax* size : type.all(Tag::number))
    sizes.push_back(static_cast<int>(std::min<std::uint64_t>(whole_number(*size), 1 << 30)));
  return at(type.text, [&] { return type_named(lower_case(type.parts[0].value), sizes); });
}

SortKey sort_key(const Syntax& key, const Expr& value) {
  at(key.text, [&] { compared("<", value, value); });  // refuses a type that has no order
  return {value, key.says("desc") != nullptr, key.says("first") != nullptr};
}

Expr Binder::bind_expression(const Syntax& syntax, const Names& names) {
  const std::vector<Syntax>& parts = syntax.parts;
  return at(syntax.text, [&]() -> Expr {
    switch (syntax.tag) {
      case Tag::number: return number_literal(syntax.value);
      case Tag::string: return string_literal(syntax.value);
      case Tag::interval:
        return interval_literal(parts[0].value + (parts.size() > 1 ? ' ' + parts[1].value : ""));
      case Tag::column:
        if (Expr found = find_column(syntax, names)) return found;
        return names.scope.require(table_in(syntax), parts.back().value, syntax.text).column;
      case Tag::tuple: refuse(syntax.text, "a row such as (a, b) stands only in = <> and IN");
      case Tag::subquery: return bind_subquery(syntax, names);
      case Tag::call: return bind_call(syntax, names);
      case Tag::choice: return bind_choice(syntax, names);
      case Tag::cast:
        if (parts[0].tag == Tag::keyword)
          return converted(string_literal(parts[1].value), type_named(parts[0].value, {}));
        return converted(bind_expression(parts[0], names), bind_type(parts[1]));
      default: break;
    }
    if (Expr quantified = bind_quantified(syntax, names)) return quantified;
    if (Expr of_rows = bind_row_comparison(syntax, names)) return of_rows;
    Exprs operands;
    for (const Syntax& part : parts) operands.push_back(bind_expression(part, names));
    return bind_operation(syntax.value, std::move(operands));
  });
}

Exprs Binder::bind_conditions(const Syntax& syntax, const Names& names) {
  return at(syntax.text,
            [&] { return conjuncts_of(as_condition(bind_expression(syntax, names))); });
}

Expr Binder::find_column(const Syntax& syntax, const Names& names) {
  const std::string table = table_in(syntax);
  const std::string& name = syntax.parts.back().value;
  if (table.empty() || names.scope.has_table(table)) {
    if (const Named* own = names.scope.find(table, name, syntax.text)) return own->column;
  }
  if (names.outputs && table.empty()) {
    if (Expr selected = output_called(*names.outputs, name, syntax.text)) return selected;
  }
  Correlation* const outer = names.setting.outer;
  const Expr argument = outer ? find_column(syntax, outer->names) : nullptr;
  return argument ? parameter_for(argument, *outer) : nullptr;
}

Expr Binder::parameter_for(const Expr& argument, Correlation& correlation) {
  const Expr value = plain(argument);
  require_call(!window_calls_.are_in(value), "a subquery cannot use a window function's value");
  for (std::size_t i = 0; i < correlation.arguments.size(); ++i) {
    if (same(correlation.arguments[i], value)) return correlation.parameters[i];
  }
  correlation.arguments.push_back(value);
  return correlation.parameters.emplace_back(pending(namer_("outer value"), value->type));
}

bool Binder::is_aggregate(const std::string& name) const {
  return is_among(aggregate_names(), name) ||
         (pairs_have_order_ && (name == "first" || name == "last"));
}

Expr Binder::bind_call(const Syntax& syntax, const Names& names) {
  const std::string name = lower_case(syntax.parts[0].value);
  if (is_aggregate(name) || is_among(WindowCalls::names(), name))
    return bind_aggregate(syntax, names);
  std::vector<std::string> known = function_names();
  if (!is_among(known, name)) {
    refuse_if_left_out(syntax.parts[0].text);
    std::ranges::copy(aggregate_names(), std::back_inserter(known));
    std::ranges::copy(WindowCalls::names(), std::back_inserter(known));
    refuse(syntax.text, "there is no function " + quote(name) + "." + suggestion(known, name));
  }
  if (syntax.find(Tag::window) || syntax.find(Tag::where) || syntax.says("distinct") ||
      syntax.says("*"))
    refuse(syntax.text, name + " is no aggregate, so it takes no *, DISTINCT, FILTER or OVER");
  Exprs operands = bind_operands(syntax, names);
  if (name == "substring" && syntax.says("for") && !syntax.says("from"))
    operands.insert(operands.begin() + 1, integer_literal(1));
  if (name != "trim") return function(name, operands);
  if (operands.size() == 2 && syntax.says("from")) std::swap(operands[0], operands[1]);
  return function(syntax.says("leading")    ? "ltrim"
                  : syntax.says("trailing") ? "rtrim"
                                            : name,
                  operands);
}

Exprs Binder::bind_operands(const Syntax& call, const Names& names) {
  const std::string name = lower_case(call.parts[0].value);
  Exprs operands;
  for (const Syntax& part : std::span(call.parts).subspan(1)) {
    if (part.tag == Tag::keyword) {
      if (!takes_keyword(name, part.value))
        refuse(part.text, name + " does not take " + std::string(part.text));
    } else if (name == "extract" && operands.empty() && part.tag == Tag::column) {
      operands.push_back(string_literal(part.parts[0].value));
    } else if (part.tag != Tag::where && part.tag != Tag::window) {
      operands.push_back(bind_expression(part, names));
    }
  }
  return operands;
}

Expr Binder::bind_aggregate(const Syntax& syntax, const Names& names) {
  const Syntax* const window = syntax.find(Tag::window);
  const Names inner = window ? names : Names{names.scope, names.setting};
  AggregateCall call{lower_case(syntax.parts[0].value), bind_operands(syntax, inner),
                     syntax.says("distinct") != nullptr};
  require_call(!syntax.says("*") || call.name == "count", "only COUNT takes *");
  if (const Syntax* filter = syntax.find(Tag::where))
    call.filter = as_condition(bind_expression(filter->parts[0], inner));
  if (window) {
    require_call(names.windows != nullptr, "a window function cannot stand here");
    return window_calls_.add(call, bind_over(*window, names));
  }
  require_call(is_aggregate(call.name), call.name + " needs OVER");

  // An aggregate of outer columns alone belongs to the outer query.
  if (Correlation* const outer = names.setting.outer; outer && columns_of(call.operands).empty()) {
    const auto is_outer = [&](const Expr& part) { return is_among(outer->parameters, part); };
    if (std::ranges::any_of(call.operands,
                            [&](const Expr& one) { return any_part(one, is_outer); }))
      return parameter_for(bind_expression(syntax, outer->names), *outer);
  }
  require_call(names.grouping != nullptr, "an aggregate cannot stand here");
  for (Expr& operand : call.operands)
    operand = subqueries_.attach(names.grouping->input(), operand);
  if (call.filter) call.filter = subqueries_.attach(names.grouping->input(), call.filter);
  return names.grouping->measure(std::move(call));
}

WindowClause Binder::bind_over(const Syntax& window, const Names& names) {
  WindowClause clause;
  if (const Syntax* base = window.find(Tag::name)) {
    const std::vector<const Syntax*> all = names.windows->all(Tag::window);
    const auto end = std::ranges::find(all, &window);  // one may name only an earlier one
    const auto found = std::find_if(all.begin(), end, [&](const Syntax* one) {
      return lower_case(one->parts[0].parts[0].value) == lower_case(base->value);
    });
    if (found == end) refuse(base->text, "there is no window " + quote(base->value));
    clause = bind_over(**found, names);
  }
  Names inner = names;
  inner.windows = nullptr;
  if (const Syntax* keys = window.find(Tag::partition_by)) {
    clause.keys.clear();
    for (const Syntax& key : keys->parts)
      clause.keys.push_back(groupable(bind_expression(key, inner)));
  }
  if (const Syntax* order = window.find(Tag::order_by)) {
    clause.order.clear();
    for (const Syntax& key : order->parts)
      clause.order.push_back(sort_key(key, groupable(bind_expression(key.parts[0], inner))));
  }
  if (const Syntax* frame = window.find(Tag::frame))
    clause.set_frame(*frame,
                     [&](const Syntax& distance) { return bind_expression(distance, inner); });
  return clause;
}

Expr Binder::bind_choice(const Syntax& syntax, const Names& names) {
  const Expr subject =
      syntax.parts[0].tag == Tag::when ? nullptr : bind_expression(syntax.parts[0], names);
  Exprs operands;
  for (const Syntax* when : syntax.all(Tag::when)) {
    const Expr test = bind_expression(when->parts[0], names);
    operands.push_back(at(when->parts[0].text, [&] {
      return subject ? compared("=", subject, test) : as_condition(test);
    }));
    operands.push_back(bind_expression(when->parts[1], names));
  }
  const Syntax* otherwise = syntax.find(Tag::otherwise);
  operands.push_back(otherwise ? bind_expression(otherwise->parts[0], names)
                               : null_of(arrow::null()));
  return first_that_holds(std::move(operands));
}

/// Where two values cannot be equal for their types, there are two ways out.
Expr Binder::bind_operation(const std::string& name, Exprs operands) {
  if (name.ends_with("like")) return like(operands, name == "ilike");
  if (name != "=" || std::ranges::all_of(operands, is_moment_or_literal) || in_one_type(operands))
    return operation(name, operands);
  // A column of a text file takes the other's type, and by preference becomes text.
  const int first = is_string(operands[0]) ? 1 : 0;
  for (const int side : {first, 1 - first}) {
    const Expr& own = operands[side];
    const Expr other = plain(operands[1 - side]);
    if (own->kind != Expression::Kind::column || !scanned_.contains(own->name) ||
        holds_all({}, other))
      continue;
    const auto& [source, index] = scanned_.at(own->name);
    require_call(source->ambiguity(index).empty(), source->ambiguity(index));
    if (catalog_.retype(source, index, is_string(other) ? arrow::utf8() : other->type))
      throw Retyped{};
  }
  // A message's key is text, and Lenses compares a field with it as text.
  const auto is_key = [](const Expr& one) {
    return is_string(one) && one->name.ends_with("._key");
  };
  if (std::ranges::any_of(operands, is_key)) {
    for (Expr& operand : operands) operand = converted(operand, arrow::utf8());
  }
  return operation(name, operands);
}

}  // namespace tenon::detail::sql
