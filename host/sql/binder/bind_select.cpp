#include "host/ops/expr/functions.hpp"
#include "host/sql/binder/binder.hpp"

namespace tenon::detail::sql {
namespace {

/// `SLIDING(2, s)` or `TUMBLE(2, s)`; with no unit, for times that are plain numbers.
std::optional<Window> window_in(const Syntax& syntax) {
  const std::string name = syntax.tag == Tag::call ? lower_case(syntax.parts[0].value) : "";
  if (name != "sliding" && name != "tumble") return {};
  const std::vector<Syntax>& parts = syntax.parts;
  const auto step = parts.size() == 3 ? time_step(parts[2].text) : std::nullopt;
  if (parts.size() != (step ? 3 : 2) || (step && step->months > 0) || whole_number(parts[1]) == 0)
    refuse(syntax.text,
           "a window is written like " + parts[0].value + "(2, s), in ms, s, m, h or d");
  Distance length = whole_number(parts[1]);
  length.has_unit = step.has_value();
  length.amount *= step ? step->nanoseconds : 1;
  return Window{syntax.text, name == "sliding", length};
}

/// A row's time: that of its stream's record, or the later of its two.
Expr time_of(const Node& node) {
  if (const auto* scan = node.as<TableScan>()) {
    require_call(scan->time || !scan->is_stream,
                 scan->source->name() + " has no time for a window" +
                     advice("Name its column with ") + option("time"));
    return scan->is_stream ? plain(scan->time) : nullptr;
  }
  if (node.inputs.empty()) return nullptr;
  const bool has_two = node.inputs.size() > 1 && !(node.as<Join>() && node.as<Join>()->is_asof);
  const Expr first = time_of(node.inputs.front());
  return later_of(first, has_two ? time_of(node.inputs.back()) : nullptr);
}

}  // namespace

/// The clauses of one query from GROUP BY on.
class Binder::Select {
 public:
  Select(Binder& binder, const Syntax& query, Relation from, const Setting& setting)
      : binder_(binder),
        query_(query),
        plan_(std::move(from.plan)),
        scope_(std::move(from.scope)),
        names_{scope_, setting, &grouping_, &outputs_, &query} {}

  Relation bind() && {
    bind_window();
    bind_items();
    bind_group_by();
    const Syntax* having = query_.find(Tag::having);
    Exprs conditions =
        having ? binder_.bind_conditions(having->parts[0], without_windows()) : Exprs{};
    const Syntax* qualify = query_.find(Tag::qualify);
    if (qualify) qualifying_ = binder_.bind_conditions(qualify->parts[0], names_);
    bind_order_by();

    if (having || !grouping_.is_empty() || uses_window()) {
      for (Expr& condition : conditions) {
        if (binder_.window_calls_.are_in(condition))
          refuse(having->text, "a window function cannot stand here. QUALIFY takes one");
        condition = at(having->text, [&] { return grouping_.of_groups(condition); });
      }
      for (Expr& condition : qualifying_)
        condition = at(qualify->text, [&] { return grouping_.of_groups(condition); });
      apply(grouping_, query_.text);
      binder_.subqueries_.filter(plan_, conditions);
    }
    attach_pending();
    if (const Syntax* distinct = query_.says("distinct")) {
      Grouping rows(plan_, binder_.namer_);
      for (const Output& output : outputs_)
        at(distinct->text, [&] { rows.add_key(output.column, output.column); });
      apply(rows, distinct->text);
    }
    return finish();
  }

 private:
  Names without_windows() const { return {scope_, names_.setting, names_.grouping, &outputs_}; }

  /// Subqueries and window calls, on the rows that HAVING leaves.
  void attach_pending() {
    std::vector<Expr*> all;
    all.reserve(outputs_.size());
    for (Output& output : outputs_) all.push_back(&output.column);
    for (SortKey& key : order_) all.push_back(&key.column);
    for (Expr& condition : qualifying_) all.push_back(&condition);
    for (Expr* one : all) *one = binder_.subqueries_.attach(plan_, *one);
    binder_.window_calls_.attach(plan_, all, query_.text);
    append(plan_.filters, qualifying_);
  }

  /// ALL is no reserved word, so a column of that name comes first.
  bool means_all(const Syntax& clause, const Syntax& term) {
    return clause.parts.size() == 1 && term.tag == Tag::column && lower_case(term.text) == "all" &&
           !binder_.find_column(term, names_);
  }

  /// Its bounds come into scope now. It groups rows only if something else does.
  void bind_window() {
    const Syntax* group_by = query_.find(Tag::group_by);
    if (!group_by) return;
    for (const Syntax& part : group_by->parts) {
      const std::optional<Window> window = window_in(part);
      if (!window) continue;
      if (!query_.says("stream")) refuse(part.text, "a window needs SELECT STREAM");
      if (std::exchange(binder_.window_, window))
        refuse(part.text, "a statement has at most one window");
      const Window& added = at(part.text, [&]() -> const Window& {
        Expr time = time_of(plan_);
        require_call(time && holds_all(plan_.columns, time),
                     "a window needs a stream, with its time");
        if (family_of(time) == Family::date) time = converted(time, type_named("timestamp", {}));
        if (family_of(time) == Family::null)
          time = converted(time, type_named(window->length.has_unit ? "timestamp" : "bigint", {}));
        require_call(
            window->length.has_unit ? is_timestamp(time) : family_of(time) == Family::integer,
            "a window takes a unit over timestamps, and none over integers. The time is " +
                time->type->ToString());
        return grouping_.add_window(*window, time);
      });
      bounds_ = {added.start, added.end};
      scope_.columns.insert(scope_.columns.end(), {{"", "window_start", added.start, true},
                                                   {"", "window_end", added.end, true}});
    }
  }

  bool uses_window() const {
    return std::ranges::any_of(outputs_, [&](const Output& output) {
      return std::ranges::any_of(columns_of({output.column}),
                                 [&](const Expr& used) { return bounds_.contains(used); });
    });
  }

  void bind_items() {
    if (!query_.find(Tag::item)) {
      for (const Named& one : scope_.shown()) outputs_.push_back({one.name, one.column});
      places_.resize(outputs_.size(), query_.text);
    }
    for (const Syntax* item : query_.all(Tag::item)) {
      const Syntax& value = item->parts[0];
      if (value.tag == Tag::star) {
        for (const Named& one : scope_.expand(value)) outputs_.push_back({one.name, one.column});
      } else {
        const Expr expr = binder_.bind_expression(value, names_);
        outputs_.push_back({name_for(*item), expr});
      }
      places_.resize(outputs_.size(), item->text);
    }
  }

  std::string name_for(const Syntax& item) const {
    if (const Syntax* alias = item.find(Tag::alias)) return alias->parts[0].value;
    const Syntax& value = item.parts[0];
    if (value.tag != Tag::column) return std::string(item.text);
    const std::string table = value.parts.size() > 1 ? value.parts[0].value : "";
    const Named* named = table.empty() || scope_.has_table(table)
                             ? scope_.find(table, value.parts.back().value, value.text)
                             : nullptr;
    return named ? named->name : value.parts.back().value;
  }

  /// A position in the select list, or an expression.
  Expr bind_term(const Syntax& term) {
    if (term.tag != Tag::number) return binder_.bind_expression(term, names_);
    const std::uint64_t position = whole_number(term);
    if (position == 0 || position > outputs_.size())
      refuse(term.text, "a position is from 1 to " + std::to_string(outputs_.size()));
    return outputs_[position - 1].column;
  }

  void bind_group_by() {
    const Syntax* group_by = query_.find(Tag::group_by);
    if (!group_by) return;
    for (const Syntax& part : group_by->parts) {
      if (window_in(part)) continue;
      if (!means_all(*group_by, part)) {
        add_key(bind_term(part), part.text);
        continue;
      }
      for (const auto& [name, value] : outputs_) {
        if (holds_all(plan_.columns, value) && !holds_all({}, value) &&
            !binder_.window_calls_.are_in(value))
          add_key(value, part.text);
      }
    }
  }

  void add_key(const Expr& key, std::string_view text) {
    if (binder_.window_calls_.are_in(key)) refuse(text, "GROUP BY cannot take a window function");
    if (bounds_.contains(key)) return;
    at(text, [&] { grouping_.add_key(key, binder_.subqueries_.attach(plan_, key)); });
  }

  void bind_order_by() {
    const Syntax* order_by = query_.find(Tag::order_by);
    if (!order_by) return;
    for (const Syntax& key : order_by->parts) {
      const Syntax& term = key.parts[0];
      if (means_all(*order_by, term)) {
        for (const Output& output : outputs_) order_.push_back(sort_key(key, output.column));
        places_.resize(places_.size() + outputs_.size(), term.text);
        continue;
      }
      const bool is_bare_name = term.tag == Tag::column && term.parts.size() == 1;
      Expr value = is_bare_name ? output_called(outputs_, term.parts[0].value, term.text) : nullptr;
      if (!value) value = bind_term(term);
      order_.push_back(sort_key(key, value));
      places_.push_back(term.text);
    }
  }

  void apply(Grouping& grouping, std::string_view text) {
    auto place = places_.begin();
    for (Output& output : outputs_)
      output.column = at(*place++, [&] { return grouping.of_groups(output.column); });
    for (SortKey& key : order_)
      key.column = at(*place++, [&] { return grouping.of_groups(key.column); });
    std::move(grouping).finish(text);
  }

  Relation finish() {
    Namer& namer = binder_.namer_;
    ColumnScope result;
    Namer unique;
    for (const auto& [name, value] : outputs_)
      result.columns.push_back({"", unique(name), as_column(plan_, value, namer, name)});
    for (Named one : scope_.columns) {
      if ((one.name != "_key" && one.name != "_time") || !plan_.columns.contains(one.column) ||
          one.needs_table)
        continue;
      one.is_hidden = true;
      result.columns.push_back(one);
    }
    for (SortKey& key : order_) key.column = as_column(plan_, key.column, namer);
    if (!order_.empty())
      stack(plan_, Sort{order_}, query_.find(Tag::order_by)->text, plan_.columns);
    const Syntax* limit = query_.find(Tag::limit);
    const Syntax* offset = query_.find(Tag::offset);
    if (limit || offset) {
      const Limit bounds{limit ? std::optional(whole_number(limit->parts[0])) : std::nullopt,
                         offset ? whole_number(offset->parts[0]) : 0};
      stack(plan_, bounds, (offset ? offset : limit)->text, plan_.columns);
    }
    plan_.origin = nullptr;
    return {std::move(plan_), std::move(result)};
  }

  Binder& binder_;
  const Syntax& query_;
  Node plan_;
  ColumnScope scope_;
  Grouping grouping_{plan_, binder_.namer_};
  ColumnSet bounds_;
  std::vector<Output> outputs_;
  Names names_;
  Exprs qualifying_;
  std::vector<SortKey> order_;
  std::vector<std::string_view> places_;  // of the outputs, and then of the sort keys
};

Expr output_called(const std::vector<Output>& outputs, const std::string& name,
                   std::string_view where) {
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const Output& output : outputs) names.push_back(output.name);
  const std::vector<std::size_t> places = places_of(names, name);
  for (const std::size_t place : places) {
    if (!same(outputs[place].column, outputs[places[0]].column))
      refuse(where, "the select list has two columns " + quote(name));
  }
  return places.empty() ? nullptr : outputs[places[0]].column;
}

Binder::Relation Binder::bind_select(const Syntax& query, Setting setting) {
  setting.is_stream = query.says("stream") != nullptr;
  is_streaming_ |= setting.is_stream;
  Relation from = bind_from(query.find(Tag::from), setting);
  if (!query.find(Tag::from)) from.plan.text = query.text;
  if (const Syntax* where = query.find(Tag::where))
    subqueries_.filter(from.plan, bind_conditions(where->parts[0], {from.scope, setting}));
  return Select(*this, query, std::move(from), setting).bind();
}

Binder::Relation Binder::bind_ending(Relation rows, const Syntax& query, const Setting& setting) {
  return Select(*this, query, std::move(rows), setting).bind();
}

}  // namespace tenon::detail::sql
