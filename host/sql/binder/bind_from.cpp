#include <arrow/table.h>

#include "host/column/flatten.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/binder/binder.hpp"
#include "host/sql/binder/made_tables.hpp"
#include "host/sql/optimizer/planner.hpp"

namespace tenon::detail::sql {
namespace {

/// A WITH table counts each time it is used.
constexpr int most_tables = 1024;

void rename(ColumnScope& scope, const Syntax* names) {
  if (!names) return;
  const auto shown = std::ranges::count(scope.columns, false, &Named::is_hidden);
  if (std::ssize(names->parts) > shown)
    refuse(names->text, "there are only " + std::to_string(shown) + " columns to name");
  for (std::size_t i = 0; i < names->parts.size(); ++i)
    scope.columns[i].name = names->parts[i].value;
}

bool has_aggregate(const Node& node) {
  return node.as<Aggregate>() || std::ranges::any_of(node.inputs, has_aggregate);
}

/// For a table with no alias.
std::string name_of_source(const Syntax& source) {
  if (source.tag == Tag::call) return source.parts[0].value;
  if (source.tag == Tag::string && !is_topic(source.value))
    return std::filesystem::path(source.value).stem().native();
  return source.value.substr(source.value.rfind('/') + 1);
}

}  // namespace

void Binder::count_table(std::string_view text) {
  if (++tables_ > most_tables)
    refuse(text,
           "the statement has more than " + std::to_string(most_tables) + " tables and subqueries");
}

Binder::Relation Binder::bind_from(const Syntax* from, const Setting& setting) {
  if (!from) {
    const auto one_row = arrow::Table::Make(arrow::schema({{"row", arrow::null()}}),
                                            {std::make_shared<arrow::NullArray>(1)});
    return {bind_scan(Input(one_row), "one", {}, setting).plan};
  }
  Relation all = bind_relation(from->parts[0], setting);
  for (const Syntax& part : std::span(from->parts).subspan(1))
    all = bind_join(std::move(all), part, nullptr, setting);
  return all;
}

Binder::Relation Binder::bind_relation(const Syntax& syntax, const Setting& setting) {
  if (syntax.tag == Tag::table) return bind_table(syntax, setting);
  Relation left = bind_relation(syntax.parts[0], setting);
  for (const Syntax* join : syntax.all(Tag::join))
    left = bind_join(std::move(left), *join->find(Tag::table), join, setting);
  return left;
}

Binder::Relation Binder::bind_table(const Syntax& table, const Setting& setting) {
  const Syntax& source = table.parts[table.says("lateral") ? 1 : 0];
  const Syntax* alias = table.find(Tag::alias);
  if (source.tag == Tag::joined && !alias) return bind_relation(source, setting);
  count_table(table.text);
  const std::string name = alias ? alias->parts[0].value : name_of_source(source);
  Relation found = bind_source(source, name, setting);
  rename(found.scope, table.find(Tag::names));
  found.plan.listed.clear();
  for (Named& one : found.scope.columns) {
    one.table = name;
    found.plan.listed.push_back(one.column);
  }
  return found;
}

Binder::Relation Binder::bind_source(const Syntax& source, const std::string& alias,
                                     const Setting& setting) {
  if (source.tag == Tag::query) return bind_query(source, setting);
  if (source.tag == Tag::joined) {
    Relation both = bind_relation(source, setting);
    both.scope.columns = both.scope.shown();
    Namer unique;
    for (Named& one : both.scope.columns) one.name = unique(one.name);
    return both;
  }
  if (source.tag == Tag::call) {
    const std::string name = lower_case(source.parts[0].value);
    refuse_if_left_out(source.parts[0].text);
    if (name != "range" && name != "generate_series")
      refuse(source.text, "there is no table function " + quote(name) + ". A file is a 'path'");
    const SourcePtr numbers =
        at(source.text, [&] { return range_table(name, bind_operands(source, {{}, setting})); });
    return bind_scan(Source::as_input(numbers), alias, source.text, setting);
  }
  std::vector<Common*> commons;
  std::vector<std::string> names;
  for (Common* common = setting.commons; common; common = common->setting.commons)
    names.push_back(commons.emplace_back(common)->with->parts[0].value);
  if (const auto places = places_of(names, source.value);
      source.tag == Tag::name && !places.empty())
    return bind_common(*commons[places[0]], alias, setting);
  return bind_scan(catalog_.find(source, names), alias, source.text, setting);
}

// One with an aggregate is made once: that is most of its cost, and two sums of the same floats
// need not be equal. Any other is planned anew for each use, so that filters go down into it.
Binder::Relation Binder::bind_common(Common& common, const std::string& alias,
                                     const Setting& setting) {
  const Syntax& with = *common.with;
  if (!common.shared) {
    Setting own = common.setting;
    own.depth = setting.depth;
    Relation rows = bind_query(with.parts.back(), own);
    rename(rows.scope, with.find(Tag::names));
    rows.plan.origin = &with;
    if (!common.is_named_twice || is_streaming_ || !has_aggregate(rows.plan) ||
        any_expression(rows.plan, [](const Expr& one) { return any_part(one, is_pending); }))
      return rows;
    common.shared = std::make_shared<Query>(Query{std::move(rows.plan), {}});
    for (const Named& one : rows.scope.shown())
      common.shared->outputs.push_back({one.name, one.column});
    plan(*common.shared, namer_, true);
  }
  CommonScan scan{with.parts[0].value, common.shared, {}};
  ColumnScope scope;
  for (const auto& [name, value] : common.shared->outputs) {
    scan.columns.push_back(column(namer_((alias + '.').append(name)), value->type));
    scope.columns.push_back({alias, name, scan.columns.back()});
    if (views_.contains(value->name)) views_[scan.columns.back()->name] = views_.at(value->name);
  }
  ColumnSet columns = columns_of(scan.columns);
  Relation found{{std::move(scan), with.text, std::move(columns)}, std::move(scope)};
  found.plan.origin = &with;
  return found;
}

Binder::Relation Binder::bind_scan(const SqlTable& table, const std::string& alias,
                                   std::string_view text, const Setting& setting) {
  const auto [source, topic] = at(text, [&] { return catalog_.open(table); });
  is_streaming_ |= topic != nullptr;
  TableScan scan{source, {}, topic, setting.is_stream};
  ColumnScope scope;
  const SchemaPtr schema = source->schema();
  for (int i = 0; i < schema->num_fields(); ++i) {
    const arrow::Field& field = *schema->field(i);
    const std::string name = namer_(alias + '.' + field.name());
    // Each replacement copies the schema.
    const bool is_view = arrow::is_binary_view_like(field.type()->id()) && !keeps_views_ &&
                         schema->num_fields() <= 512;
    if (const SourcePtr text =
            is_view ? scan.source->with_type(i, large_form(*field.type())) : nullptr) {
      scan.source = text;
      views_[name] = field.type();
    }
    scan.columns.push_back(column(name, scan.source->schema()->field(i)->type()));
    scanned_[scan.columns.back()->name] = {source, i};
    scope.columns.push_back({alias, field.name(), scan.columns.back()});
  }
  if (topic) scope.columns.pop_back();  // its tombstones
  const auto own = [&](const std::string& name) {
    const int index = schema->GetFieldIndex(name);
    return index < 0 ? nullptr : scan.columns[index];
  };
  scan.key = own("_key");
  for (const std::string& name : catalog_.options.time) {
    if (!scan.time) scan.time = own(name);
  }
  ColumnSet columns = columns_of(scan.columns);
  Relation found{{std::move(scan), text, std::move(columns)}, std::move(scope)};
  found.plan.origin = source.get();
  return found;
}

}  // namespace tenon::detail::sql
