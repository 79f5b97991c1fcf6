#include "host/sql/binder/scope.hpp"

#include "host/base/names.hpp"

namespace tenon::detail::sql {
namespace {

std::vector<std::string> names_of(const std::vector<const Named*>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Named* one : columns) names.push_back(one->name);
  return names;
}

}  // namespace

std::vector<std::string> ColumnScope::tables() const {
  std::vector<std::string> names;
  for (const Named& one : columns) {
    if (!one.table.empty() && std::ranges::count(names, one.table) == 0) names.push_back(one.table);
  }
  return names;
}

std::vector<const Named*> ColumnScope::within(std::string_view table,
                                              std::string_view where) const {
  std::string exact;
  if (!table.empty()) {
    const std::vector<std::string> names = tables();
    const std::vector<std::size_t> places = places_of(names, table);
    if (places.empty())
      refuse(where, "there is no table " + quote(table) + " here." + suggestion(names, table));
    exact = names[places[0]];
  }
  std::vector<const Named*> found;
  for (const Named& one : columns) {
    if (table.empty() ? !one.needs_table : one.table == exact) found.push_back(&one);
  }
  return found;
}

const Named* ColumnScope::find(std::string_view table, std::string_view name,
                               std::string_view where) const {
  const std::vector<const Named*> candidates = within(table, where);
  std::vector<const Named*> found;
  for (const std::size_t place : places_of(names_of(candidates), name))
    found.push_back(candidates[place]);
  if (std::ranges::count(found, false, &Named::is_hidden) > 0)
    std::erase_if(found, [](const Named* one) { return one->is_hidden; });
  if (found.size() < 2) return found.empty() ? nullptr : found[0];
  const auto shown = [](const Named* one) {
    return (one->table.empty() ? "" : one->table + ".") + one->name;
  };
  refuse(where, quote(name) + " could be " + shown(found[0]) + " or " + shown(found[1]));
}

const Named& ColumnScope::require(std::string_view table, std::string_view name,
                                  std::string_view where) const {
  if (const Named* found = find(table, name, where)) return *found;
  const std::vector<std::string> names = names_of(within(table, where));
  throw Refusal{where,
                no_such_column(names, name, table.empty() ? "the FROM clause" : quote(table))};
}

std::vector<Named> ColumnScope::expand(const Syntax& star) const {
  std::vector<Named> all;
  for (const Named* one : within(star.parts.empty() ? "" : star.parts[0].value, star.text)) {
    if (!one->is_hidden) all.push_back(*one);
  }
  if (all.empty()) refuse(star.text, "* needs a FROM clause");
  return all;
}

std::vector<Named> ColumnScope::shown() const {
  std::vector<Named> all = columns;
  std::erase_if(all, [](const Named& one) { return one.is_hidden || one.needs_table; });
  return all;
}

void ColumnScope::append(const ColumnScope& other, std::string_view where) {
  const std::vector<std::string> own = tables();
  for (const std::string& table : other.tables()) {
    if (!places_of(own, table).empty())
      refuse(where, quote(table) + " names two tables. Give one an alias");
  }
  columns.insert(columns.end(), other.columns.begin(), other.columns.end());
}

}  // namespace tenon::detail::sql
