#include "host/sql/binder/catalog.hpp"

#include "host/stream/runtime/stream_operator.hpp"

namespace tenon::detail::sql {
namespace {

template <class Value>
std::vector<std::string> names_in(const std::map<std::string, Value>& entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& entry : entries) names.push_back(entry.first);
  return names;
}

template <class Value>
const Value* entry_for(const std::map<std::string, Value>& entries, const std::string& name) {
  const std::vector<std::string> names = names_in(entries);
  const std::vector<std::size_t> places = places_of(names, name);
  return places.size() == 1 ? &entries.at(names[places[0]]) : nullptr;
}

}  // namespace

SqlTable Catalog::find(const Syntax& name, std::vector<std::string> others) const {
  if (name.tag == Tag::name && made_.contains(lower_case(name.value)))
    return Input(made_.at(lower_case(name.value)));
  const SqlTable* bound = name.tag == Tag::name ? entry_for(options.tables, name.value) : nullptr;
  if (!bound && name.tag == Tag::name && name.value.find_first_of("./") == std::string::npos) {
    std::ranges::copy(names_in(options.tables), std::back_inserter(others));
    std::ranges::copy(names_in(made_), std::back_inserter(others));
    refuse(name.text, "there is no table " + quote(name.value) + "." +
                          suggestion(others, name.value) + " Name one with " + option("tables") +
                          ", or write a 'path'");
  }
  SqlTable table = bound ? *bound : SqlTable(std::filesystem::path(name.value));
  const auto* path = std::get_if<std::filesystem::path>(&table);
  if (!path || !is_topic(path->native())) return table;
  Topic topic = options.topic;
  topic.address = *path;
  return topic;
}

Catalog::Table Catalog::open(const SqlTable& table) {
  if (const auto* input = std::get_if<Input>(&table)) return {Source::of(*input)};
  if (const auto* topic = std::get_if<Topic>(&table)) {
    SchemaPtr& schema = topic_schemas[parts_of(*topic).second];
    const std::shared_ptr<Partitions> partitions = open_partitions(*topic, schema, true, context);
    schema = partitions->input().schema();
    std::ranges::copy(schema->field_names(), std::back_inserter(columns_seen));
    return {Source::of(partitions->input()), partitions};
  }
  const std::filesystem::path path = std::get<std::filesystem::path>(table);
  if (!opened_.contains(path)) {
    const Input input = tenon::open(path, options.read);
    std::ranges::copy(input.schema()->field_names(), std::back_inserter(columns_seen));
    opened_[path] = {Source::of(input)};
  }
  return {opened_.at(path).source};
}

bool Catalog::retype(const SourcePtr& source, int column, const TypePtr& type) {
  for (auto& [path, opened] : opened_) {
    if (opened.source != source || opened.retyped.contains(column)) continue;
    const SourcePtr changed = source->with_type(column, type);
    if (!changed) return false;
    opened.source = changed;
    opened.retyped.insert(column);
    return true;
  }
  return false;
}

void Catalog::pretend(const std::filesystem::path& path, const SchemaPtr& schema) {
  opened_[path] = {table_source(unwrap(arrow::Table::MakeEmpty(schema)))};
}

std::shared_ptr<arrow::Table>* Catalog::made_table(const Syntax& name) {
  const auto found = made_.find(lower_case(name.value));
  return name.tag == Tag::name && found != made_.end() ? &found->second : nullptr;
}

void Catalog::create_table(const Syntax& name, std::shared_ptr<arrow::Table> rows) {
  if (entry_for(options.tables, name.value) ||
      !made_.emplace(lower_case(name.value), std::move(rows)).second)
    refuse(name.text, "there is a table " + quote(name.value) + " already");
}

void Catalog::create_function(const Syntax& statement) {
  const std::vector<Syntax>& parts = statement.parts;
  functions_.insert_or_assign(parts[0].value, at(parts[1].text, [&] {
                                return UdjFunction::load(parts[2].value, parts[1].value);
                              }));
}

const UdjFunction& Catalog::function(const Syntax& name) const {
  if (const UdjFunction* found = entry_for(functions_, name.value)) return *found;
  refuse(name.text, "there is no user-defined join " + quote(name.value) + "." +
                        suggestion(names_in(functions_), name.value) +
                        " CREATE FUNCTION f AS 'name' USING 'lib.so' makes one");
}

}  // namespace tenon::detail::sql
