#include "host/sql/binder/binder.hpp"
#include "host/sql/parser/large_stack.hpp"

namespace tenon::detail::sql {
namespace {

ColumnScope scope_of(const arrow::Schema& pair) {
  ColumnScope scope;
  for (const auto& field : pair.fields())
    scope.columns.push_back({"", field->name(), column(field->name(), field->type())});
  return scope;
}

void refuse_subqueries(const Syntax& syntax) {
  if (syntax.tag == Tag::subquery) refuse(syntax.text, "a subquery cannot stand here");
  for (const Syntax& part : syntax.parts) refuse_subqueries(part);
}

/// Gives `bind(binder, syntax)`. An error names the option, and the place in its text.
template <class Bind>
auto bound(const std::string& option_name, std::string_view text, Form form, Bind bind) {
  const auto work = [&] {
    const SqlOptions options;
    const Context context;
    Catalog catalog(options, context);
    Namer namer;
    Binder binder(catalog, namer, true);
    try {
      const Syntax syntax = parse(text, form);
      refuse_subqueries(syntax);
      return bind(binder, syntax);
    } catch (const Refusal& refusal) {
      throw refusal.in(text);
    }
  };
  return with_error_context(option(option_name), [&] { return on_large_stack(work); });
}

}  // namespace

Exprs Binder::bind_pair_conditions(const Syntax& condition, const arrow::Schema& pair) {
  return bind_conditions(condition, {scope_of(pair), Setting{}});
}

PairAggregates Binder::bind_pair_aggregates(const Syntax& items, const arrow::Schema& pair,
                                            int left_columns) {
  pairs_have_order_ = true;
  const ColumnScope scope = scope_of(pair);
  Node pairs{Compute{}, items.text, {}};
  pairs.origin = &pairs;  // so that operands are computed above it
  ColumnSet right;
  for (int i = 0; const Named& one : scope.columns) {
    pairs.columns.insert(one.column);
    namer_(one.name);
    if (i++ >= left_columns) right.insert(one.column);
  }
  Grouping grouping(pairs, namer_);
  std::vector<Output> outputs;
  for (const Syntax& item : items.parts) {
    if (item.parts[0].tag == Tag::star)
      refuse(item.text, "the left row's columns are there already");
    const Expr value = bind_expression(item.parts[0], {scope, Setting{}, &grouping, &outputs});
    for (const Expr& used : columns_of({value})) {
      if (right.contains(used))
        refuse(item.text,
               "the right column " + column_name(used->name) + " must be inside an aggregate");
    }
    const Syntax* const alias = item.find(Tag::alias);
    outputs.push_back({alias ? alias->parts[0].value : std::string(item.parts[0].text), value});
  }
  std::move(grouping).finish(items.text);

  PairAggregates all{pairs.as<Aggregate>()->measures, {}};
  ColumnSet counts;
  for (Measure& measure : all.measures) {
    if (measure.operand) measure.operand = inlined(measure.operand, pairs.inputs[0]);
    if (measure.function.starts_with("count")) counts.insert(measure.column);
  }
  // These counts are never null, and a GPU has no coalesce.
  const auto as_count = [&](const Expr& part) {
    return part->is_call("coalesce") && counts.contains(part->operands[0]) ? part->operands[0]
                                                                           : nullptr;
  };
  for (const auto& [name, value] : outputs)
    all.results.push_back({column(name, value->type), rewritten(value, as_count)});
  return all;
}

Exprs pair_conditions(const std::string& text, const arrow::Schema& pair) {
  return bound("condition", text, Form::condition, [&](Binder& binder, const Syntax& syntax) {
    return binder.bind_pair_conditions(syntax.parts[0], pair);
  });
}

PairAggregates pair_aggregates(const std::string& text, const arrow::Schema& pair,
                               int left_columns) {
  return bound("agg", text, Form::select_list, [&](Binder& binder, const Syntax& syntax) {
    return binder.bind_pair_aggregates(syntax, pair, left_columns);
  });
}

}  // namespace tenon::detail::sql
