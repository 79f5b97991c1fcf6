#include "host/ops/common/layout.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/binder/binder.hpp"
#include "host/sql/binder/made_tables.hpp"
#include "host/sql/optimizer/planner.hpp"
#include "host/sql/parser/large_stack.hpp"

namespace tenon::detail::sql {
namespace {

void count_table_names(const Syntax& syntax, std::map<std::string, int>& counts) {
  if (syntax.tag == Tag::table && syntax.parts[0].tag == Tag::name)
    ++counts[lower_case(syntax.parts[0].value)];
  for (const Syntax& part : syntax.parts) count_table_names(part, counts);
}

}  // namespace

Binder::Relation Binder::bind_query(const Syntax& query, Setting setting) {
  if (setting.depth++ > most_depth) refuse_depth(query.text);
  std::map<std::string, int> uses;
  if (query.find(Tag::with)) count_table_names(query, uses);
  for (const Syntax* with : query.all(Tag::with)) {
    commons_.push_back({with, setting, uses[lower_case(with->parts[0].value)] > 1});
    setting.commons = &commons_.back();
  }
  if (query.find(Tag::item)) return bind_select(query, setting);
  return bind_ending(bind_set_operations(query, setting), query, setting);
}

Binder::Relation Binder::bind_term(const Syntax& term, const Setting& setting) {
  count_table(term.text);
  Relation rows = term.tag == Tag::values   ? bind_values(term, setting)
                  : term.tag == Tag::select ? bind_select(term, setting)
                                            : bind_query(term, setting);
  rows.scope.columns = rows.scope.shown();
  return rows;
}

// INTERSECT binds more tightly than UNION and EXCEPT.
Binder::Relation Binder::bind_set_operations(const Syntax& query, const Setting& setting) {
  const Syntax& first = query.parts[query.all(Tag::with).size()];
  const std::vector<const Syntax*> operations = query.all(Tag::set_operation);
  std::size_t next = 0;
  const auto operand = [&](const Syntax& term) {
    Relation rows = bind_term(term, setting);
    for (; next < operations.size() && operations[next]->says("intersect"); ++next) {
      Relation other = bind_term(operations[next]->parts.back(), setting);
      rows = compared_rows(std::move(rows), std::move(other), *operations[next]);
    }
    return rows;
  };
  std::vector<Relation> run;  // of UNION ALL
  run.push_back(operand(first));
  std::string_view text = query.text;
  while (next < operations.size()) {
    const Syntax& own = *operations[next++];
    Relation right = operand(own.parts.back());
    text = own.text;
    if (own.says("except")) {
      Relation left = united(std::exchange(run, {}), text);
      run.push_back(compared_rows(std::move(left), std::move(right), own));
      continue;
    }
    run.push_back(std::move(right));
    if (own.says("all")) continue;
    Relation all = united(std::exchange(run, {}), text);
    keep_distinct(run.emplace_back(std::move(all)), text);
  }
  return united(std::move(run), text);
}

std::vector<Exprs> Binder::align(std::span<Relation> all, std::string_view text) {
  const std::size_t width = all[0].scope.columns.size();
  for (const Relation& one : all) {
    if (one.scope.columns.size() != width)
      refuse(text, "its sides have " + std::to_string(width) + " and " +
                       std::to_string(one.scope.columns.size()) + " columns");
  }
  std::vector<Exprs> columns(all.size());
  for (std::size_t place = 0; place < width; ++place) {
    Exprs values;
    for (const Relation& one : all) values.push_back(one.scope.columns[place].column);
    values = at(text, [&] { return unified(values, "one column"); });
    for (std::size_t i = 0; i < all.size(); ++i) {
      columns[i].push_back(as_column(all[i].plan, values[i], namer_));
      all[i].scope.columns[place].column = columns[i].back();
    }
  }
  return columns;
}

Binder::Relation Binder::united(std::vector<Relation> all, std::string_view text) {
  if (all.size() == 1) return std::move(all[0]);
  Union step{{}, align(all, text)};
  ColumnScope scope = all[0].scope;
  for (Named& one : scope.columns)
    step.results.push_back(one.column = column(namer_(one.name), one.column->type));
  ColumnSet columns = columns_of(step.results);
  Relation rows{{std::move(step), text, std::move(columns)}, std::move(scope)};
  for (Relation& one : all) rows.plan.inputs.push_back(std::move(one.plan));
  return rows;
}

void Binder::keep_distinct(Relation& rows, std::string_view text) {
  Grouping grouping(rows.plan, namer_);
  for (const Named& one : rows.scope.columns)
    at(text, [&] { grouping.add_key(one.column, one.column); });
  for (Named& one : rows.scope.columns) one.column = grouping.of_groups(one.column);
  std::move(grouping).finish(text);
}

// With ALL, the copies of a row are numbered on both sides, and the numbers must match too.
Binder::Relation Binder::compared_rows(Relation left, Relation right, const Syntax& operation) {
  std::array both = {std::move(left), std::move(right)};
  std::vector<Exprs> columns = align(both, operation.text);
  Join join{operation.says("except") ? How::anti : How::semi, {}};
  at(operation.text, [&] {
    for (std::size_t side = 0; operation.says("all") && side < 2; ++side)
      columns[side].push_back(number_rows(both[side].plan, columns[side], {}, namer_));
    for (std::size_t i = 0; i < columns[0].size(); ++i)
      join.conditions.push_back(not_distinct({columns[0][i], columns[1][i]}));
  });
  Relation rows{
      joined(std::move(both[0].plan), std::move(both[1].plan), std::move(join), operation.text),
      both[0].scope};
  if (!operation.says("all")) keep_distinct(rows, operation.text);
  return rows;
}

Binder::Relation Binder::bind_values(const Syntax& values, const Setting& setting) {
  const ColumnScope nothing;
  std::vector<Exprs> rows;
  for (const Syntax& row : values.parts) {
    if (row.parts.size() != values.parts[0].parts.size())
      refuse(row.text, "the rows of VALUES must all be as long");
    rows.emplace_back();
    for (const Syntax& value : row.parts) {
      rows.back().push_back(bind_expression(value, {nothing, setting}));
      if (any_part(rows.back().back(), is_pending))
        refuse(value.text, "VALUES takes only constants");
    }
  }
  const SourcePtr table = at(values.text, [&] { return values_table(rows); });
  return bind_scan(Source::as_input(table), "values", values.text, setting);
}

Query Binder::bind(const Syntax& query) {
  Relation rows = bind_query(query, {});
  Query bound{std::move(rows.plan), {}, is_streaming_, window_};
  for (const Named& one : rows.scope.columns) {
    if (one.is_hidden) continue;
    const auto view = views_.find(one.column->name);
    bound.outputs.push_back(
        {one.name, view == views_.end() ? one.column
                                        : as_column(bound.plan, converted(one.column, view->second),
                                                    namer_, one.name)});
  }
  return bound;
}

static Query prepare_here(const Syntax& query, Catalog& catalog,
                          const std::vector<Selection>& select) {
  for (bool keeps_views = false;;) {
    Namer namer;
    for (const char* reserved : {row_number_name, owner_name, change_name, message_key_name})
      namer(reserved);
    try {
      Binder binder(catalog, namer, keeps_views);
      Query bound = binder.bind(query);
      // A checkpoint has a stream's columns in their own types.
      keeps_views = bound.is_streaming && binder.has_replaced_views();
      if (keeps_views) continue;
      arrow::FieldVector fields = schema_of(bound.outputs)->fields();
      std::vector<Output> selected;
      for (const int place : select_fields(fields, select))
        selected.push_back({fields[selected.size()]->name(), bound.outputs[place].column});
      bound.outputs = std::move(selected);
      plan(bound, namer);
      return bound;
    } catch (const Binder::Retyped&) {
      continue;
    }
  }
}

Query prepare(const Syntax& query, Catalog& catalog, const std::vector<Selection>& select) {
  return on_large_stack([&] { return prepare_here(query, catalog, select); });
}

}  // namespace tenon::detail::sql
