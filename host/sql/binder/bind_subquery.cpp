// Subqueries in expressions, and the rows of values that IN may take.
#include "host/ops/expr/functions.hpp"
#include "host/sql/binder/binder.hpp"

namespace tenon::detail::sql {
namespace {

/// Of each comparison, in its usual spelling.
const std::map<std::string, std::string>& opposites() {
  static const std::map<std::string, std::string> all = {{"in", "<>"}, {"=", "<>"}, {"==", "<>"},
                                                         {"<>", "="},  {"!=", "="}, {"<", ">="},
                                                         {"<=", ">"},  {">", "<="}, {">=", "<"}};
  return all;
}

}  // namespace

Expr Binder::bind_subquery(const Syntax& syntax, const Names& names, const Exprs& sought,
                           const std::string& comparison) {
  using Kind = Subquery::Kind;
  const Kind kind = !sought.empty()         ? Kind::any
                    : syntax.says("exists") ? Kind::exists
                                            : Kind::scalar;
  require_call(kind != Kind::scalar || syntax.parts.size() == 1,
               "ANY and ALL follow a comparison, as in x > ALL (SELECT ...)");
  require_call(sought.size() < 2 || comparison == "=", "a row such as (a, b) takes only IN here");
  Correlation outer{names};
  Relation rows =
      bind_query(syntax.parts.back(), {names.setting.commons, false, names.setting.depth, &outer});
  Subquery subquery{kind, syntax.text, std::move(rows.plan), {}, {}, {}, comparison};
  for (const Named& one : rows.scope.shown()) subquery.values.push_back(one.column);
  require_call(
      kind == Kind::exists || subquery.values.size() == std::max<std::size_t>(sought.size(), 1),
      "this subquery must give " +
          (sought.size() > 1 ? std::to_string(sought.size()) + " columns" : "one column") +
          ", not " + std::to_string(subquery.values.size()));
  for (const Expr& one : sought) {
    bind_operation(comparison, {one, subquery.values[subquery.sought.size()]});  // checks the types
    subquery.sought.push_back(one->value.is_scalar() ? one : parameter_for(one, outer));
  }
  subquery.parameters = outer.parameters;
  return subqueries_.add(std::move(subquery), outer.arguments);
}

// x < ALL (...) is NOT (x >= ANY (...)).
Expr Binder::bind_quantified(const Syntax& syntax, const Names& names) {
  if (syntax.parts.size() != 2 || syntax.parts[1].tag != Tag::subquery ||
      !opposites().contains(syntax.value))
    return nullptr;
  const Syntax& rows = syntax.parts[1];
  if (rows.says("exists") || (rows.parts.size() == 1) != (syntax.value == "in")) return nullptr;
  const Exprs sought = bind_row(syntax.parts[0], names);
  const std::string& opposite = opposites().at(syntax.value);
  if (rows.says("all")) return operation("not", {bind_subquery(rows, names, sought, opposite)});
  return bind_subquery(rows, names, sought, opposites().at(opposite));
}

Exprs Binder::bind_row(const Syntax& syntax, const Names& names) {
  if (syntax.tag != Tag::tuple) return {bind_expression(syntax, names)};
  Exprs values;
  for (const Syntax& part : syntax.parts) values.push_back(bind_expression(part, names));
  return values;
}

Expr Binder::bind_row_comparison(const Syntax& syntax, const Names& names) {
  const auto opposite = opposites().find(syntax.value);
  if (opposite == opposites().end() || syntax.parts[0].tag != Tag::tuple ||
      (opposite->second != "=" && opposite->second != "<>"))
    return nullptr;
  const Exprs own = bind_row(syntax.parts[0], names);
  Exprs matches;
  for (const Syntax& other : std::span(syntax.parts).subspan(1)) {
    Exprs tests = bind_row(other, names);
    if (tests.size() != own.size())
      refuse(other.text, "a row of " + std::to_string(own.size()) + " values is needed here");
    for (std::size_t i = 0; i < own.size(); ++i) tests[i] = bind_operation("=", {own[i], tests[i]});
    matches.push_back(conjunction(tests));
  }
  return opposite->second == "=" ? operation("not", matches) : disjunction(matches);
}

}  // namespace tenon::detail::sql
