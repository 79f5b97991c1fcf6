#include <arrow/table.h>

#include "host/ops/expr/functions.hpp"
#include "host/sql/binder/binder.hpp"

namespace tenon::detail::sql {
namespace {

How kind_of(const Syntax& join) {
  if (join.says("semi")) return How::semi;
  if (join.says("anti")) return How::anti;
  if (join.says("left")) return How::left;
  if (join.says("right")) return How::right;
  return join.says("full") || join.says("outer") ? How::full : How::inner;
}

void require_sound_join(const Syntax& join) {
  const bool has_condition = join.find(Tag::on) || join.find(Tag::names);
  const bool needs_none = join.says("cross") || join.says("natural");
  if (has_condition == needs_none)
    refuse(join.text,
           needs_none ? "a CROSS or NATURAL JOIN takes no condition" : "a JOIN needs ON or USING");
  if (join.says("asof") && kind_of(join) != How::inner && kind_of(join) != How::left)
    refuse(join.text, "an ASOF JOIN is inner or LEFT");
}

/// What USING would list for a NATURAL JOIN.
Syntax shared_names(const ColumnScope& left, const ColumnScope& right, std::string_view text) {
  Syntax names{Tag::names, text};
  for (const Named& one : left.shown()) {
    const Named* const other = right.find("", one.name, text);
    if (other && !other->is_hidden) names.parts.push_back({Tag::name, text, one.name});
  }
  if (names.parts.empty()) refuse(text, "the sides of a NATURAL JOIN share no column's name");
  return names;
}

/// What one side gives a user-defined join.
class Given {
 public:
  Given(Node& input, Namer& namer) : input_(input), namer_(namer) {}

  /// Returns the name under which the function sees it.
  std::string add(const Expr& value, const ColumnScope& scope) {
    const auto named = std::ranges::find(scope.columns, value, &Named::column);
    columns.push_back(as_column(input_, value, namer_));
    const std::string name =
        own_names_(named == scope.columns.end() ? columns.back()->name : named->name);
    return fields.emplace_back(arrow::field(name, value->type))->name();
  }

  std::string find_or_add(const Expr& value, const ColumnScope& scope) {
    const auto found = std::ranges::find(columns, value);
    return found == columns.end() ? add(value, scope) : fields[found - columns.begin()]->name();
  }

  Exprs columns;
  arrow::FieldVector fields;

 private:
  Node& input_;
  Namer& namer_;
  Namer own_names_;
};

}  // namespace

Binder::Relation Binder::bind_join(Relation left, const Syntax& right, const Syntax* join,
                                   const Setting& setting) {
  const Names left_names{left.scope, setting};
  Correlation lateral{left_names};
  Setting own = setting;
  if ((right.tag == Tag::joined ? right.parts[0] : right).says("lateral")) own.outer = &lateral;
  Relation other = bind_relation(right, own);

  const std::string_view text = join ? join->text : right.text;
  if (join) require_sound_join(*join);
  Join step{join ? kind_of(*join) : How::inner, {}, join && join->says("asof")};
  const How how = step.how;
  if (!lateral.parameters.empty()) {
    if (how == How::right || how == How::full)
      refuse(text, "a RIGHT or FULL JOIN cannot use its left side's columns in LATERAL");
    Unnester unnester =
        unnester_for(left.plan, other.plan, nullptr, lateral.parameters, lateral.arguments, namer_);
    step.conditions = at(text, [&] { return unnester.resolved(unnester.lift(other.plan)); });
  }
  Relation both{joined(std::move(left.plan), std::move(other.plan), std::move(step), text),
                left.scope};
  both.scope.append(other.scope, text);
  if (!join) return both;

  if (join->find(Tag::on)) bind_on(both, *join, setting);
  if (const Syntax* names = join->find(Tag::names))
    bind_using(both, left.scope, other.scope, *names);
  if (join->says("natural"))
    bind_using(both, left.scope, other.scope, shared_names(left.scope, other.scope, text));
  if (join->says("asof")) read_clock_times(both.plan.as<Join>()->conditions);
  if (const Syntax* user_join = join->find(Tag::user_join))
    bind_user_join(both, *user_join, setting);
  if (!kernels::has_right_columns(how)) both.scope = std::move(left.scope);
  return both;
}

// A subquery is joined with the side whose columns it uses. Only an inner join's may use both.
void Binder::bind_on(Relation& both, const Syntax& join, const Setting& setting) {
  const Syntax& on = *join.find(Tag::on);
  const Exprs conditions = bind_conditions(on.parts[0], {both.scope, setting});
  Node& node = both.plan;
  if (kind_of(join) == How::inner && !join.says("asof") && !join.find(Tag::user_join)) {
    Exprs later;
    for (const Expr& one : conditions)
      (subqueries_.are_in(one) ? later : node.as<Join>()->conditions).push_back(one);
    return subqueries_.filter(node, later);
  }
  const auto attached = [&](const Expr& part) -> Expr {
    if (!is_pending(part) || !subqueries_.are_in(part)) return nullptr;
    const int side = holds_all(node.inputs[0].columns, part) ? 0 : 1;
    if (!holds_all(node.inputs[side].columns, part))
      refuse(on.text, "a subquery in this kind of join may use the columns of only one side");
    return subqueries_.attach(node.inputs[side], part);
  };
  for (const Expr& one : conditions)
    node.as<Join>()->conditions.push_back(rewritten(one, attached));
}

void Binder::read_clock_times(const Exprs& conditions) {
  bool has_changed = false;
  for (const Expr& condition : conditions) {
    if (!condition->name.starts_with('<') && !condition->name.starts_with('>')) continue;
    for (const Expr& column : columns_of({condition})) {
      if (!is_string(column) || !scanned_.contains(column->name)) continue;
      const auto& [source, index] = scanned_.at(column->name);
      has_changed |= catalog_.retype(source, index, arrow::time64(arrow::TimeUnit::MICRO));
    }
  }
  if (has_changed) throw Retyped{};
}

void Binder::bind_using(Relation& both, const ColumnScope& left, const ColumnScope& right,
                        const Syntax& names) {
  Join& join = *both.plan.as<Join>();
  std::vector<Named>& columns = both.scope.columns;
  std::map<std::size_t, Named, std::greater<>> merged;
  for (const Syntax& name : names.parts) {
    const Named& a = left.require("", name.value, name.text);
    const Named& b = right.require("", name.value, name.text);
    const std::size_t place = &a - left.columns.data();
    columns[place].needs_table =
        columns[left.columns.size() + (&b - right.columns.data())].needs_table = true;
    at(name.text, [&] {
      const bool is_time = join.is_asof && &name == &names.parts.back();
      join.conditions.push_back(bind_operation(is_time ? ">=" : "=", {a.column, b.column}));
      const Expr value = join.how == How::full    ? coalesced(join.conditions.back()->operands)
                         : join.how == How::right ? b.column
                                                  : a.column;
      merged[place] = {"", a.name, value, a.is_hidden};
    });
  }
  for (auto& [place, one] : merged) {
    one.column = as_column(both.plan, one.column, namer_, one.name);
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(place), one);
  }
}

void Binder::bind_user_join(Relation& both, const Syntax& syntax, const Setting& setting) {
  Node& node = both.plan;
  const Join join = *node.as<Join>();
  if (join.how != How::inner || join.is_asof)
    refuse(node.text, "a user-defined join is a plain JOIN: its function sees every key");
  const Syntax& call = syntax.parts[0];
  UserJoin user{catalog_.function(call.parts[0]), {.attributes = catalog_.options.attributes}};
  std::array<Given, 2> sides = {{{node.inputs[0], namer_}, {node.inputs[1], namer_}}};
  for (const Expr& condition : join.conditions) {
    const auto pair = condition->is_call("=") ? across(condition, node) : std::nullopt;
    if (!pair)
      refuse(node.text, "a user-defined join is on equal keys alone, not on " + text_of(condition));
    user.options.on.emplace_back(sides[0].add((*pair)[0], both.scope),
                                 sides[1].add((*pair)[1], both.scope));
  }
  const auto bind_sided = [&](const Syntax& part) {
    const Expr value = bind_expression(part, {both.scope, setting});
    if (!side_of(value, node) || any_part(value, is_pending))
      refuse(part.text, "this must be a column of one side of the join");
    return std::pair(value, *side_of(value, node));
  };
  for (const Syntax& part : std::span(call.parts).subspan(1)) {
    const auto [value, side] = bind_sided(part);
    sides[side].add(value, both.scope);
  }
  std::array<std::vector<std::string>, 2> sort_by;
  for (const Syntax& part : std::span(syntax.parts).subspan(3)) {
    const auto [value, side] = bind_sided(part);
    sort_by[side].push_back(sides[side].find_or_add(value, both.scope));
  }
  const std::size_t sort_columns = std::max(sort_by[0].size(), sort_by[1].size());
  std::vector<Input> empty;
  for (const int side : {0, 1}) {
    sort_by[side].resize(sort_columns, sides[side].fields[0]->name());  // a key orders nothing
    user.given[side] = sides[side].columns;
    user.seen[side] = arrow::schema(sides[side].fields);
    empty.emplace_back(unwrap(arrow::Table::MakeEmpty(user.seen[side])));
  }
  for (std::size_t i = 0; i < sort_columns; ++i)
    user.options.sort_by.emplace_back(sort_by[0][i], sort_by[1][i]);

  const SchemaPtr results = at(call.text, [&] {
    return udj(empty[0], empty[1], user.function, user.options, {.threads = 1})->schema();
  });
  const std::string& alias = syntax.parts[1].parts[0].value;
  const Syntax& names = syntax.parts[2];
  if (std::ssize(names.parts) != results->num_fields())
    refuse(names.text,
           user.function.name + " gives " + std::to_string(results->num_fields()) + " columns");
  both.scope = {};
  for (int i = 0; const Syntax& name : names.parts) {
    user.results.push_back(column(namer_(alias + '.' + name.value), results->field(i)->type()));
    user.options.select.emplace_back(user.results.back()->name, results->field(i++)->name());
    both.scope.columns.push_back({alias, name.value, user.results.back()});
  }
  node.columns = columns_of(user.results);
  node.step = std::move(user);
}

}  // namespace tenon::detail::sql
