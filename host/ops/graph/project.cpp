// A projection is a crossGroup on the other side's vertex. Vertex values are joined to the edges
// first, as there are far fewer edges than pairs.
#include "host/ops/cross_group/cross_group.hpp"
#include "host/ops/graph/api.hpp"
#include "host/ops/graph/edges.hpp"
#include "host/ops/join/pair_join.hpp"

namespace tenon::detail {
namespace {

/// A vertex's value, and its column among the edges'.
struct VertexValue {
  std::string name;
  int column;
};

/// Appends to `edges` the values of the vertex in column `id`. They get names that no file has, as
/// the two sides' and the edges' may clash.
std::vector<VertexValue> attach(Side& edges, int id, const Input& vertices, const Limits& limits,
                                const Context& context) {
  const SchemaPtr own = edges.source->schema();
  const SchemaPtr theirs = vertices.schema();
  if (theirs->num_fields() == 0)
    throw Error(ErrorKind::wrong_call, "a table of vertices needs an id column");
  JoinOptions options{.on = {{own->field(id)->name(), theirs->field(0)->name()}},
                      .how = How::left,
                      .keep_order = true,
                      .validate = Validate::many_to_one,
                      .suffix = std::to_string(id) + '\x1F'};
  std::vector<VertexValue> values;
  for (const std::string& name : own->field_names()) options.select.emplace_back(name);
  for (int i = 1; i < theirs->num_fields(); ++i) {
    const std::string& name = theirs->field(i)->name();
    values.push_back({name, static_cast<int>(options.select.size())});
    options.select.emplace_back(name + options.suffix,
                                own->GetFieldIndex(name) < 0 ? name : name + options.suffix);
  }
  Context quiet = context;
  quiet.progress = nullptr;
  const Sides sides(Source::as_input(edges.source), vertices, options.on, {});
  edges.source = result_source(pair_join(limits, {sides}, options, quiet), edges.source->name());
  return values;
}

}  // namespace

std::shared_ptr<Rows> graph_within(const Limits& limits, const Input& edges,
                                   const graph::ProjectOptions& options, const Context& context) {
  if (!options.full && (options.top_vertices || options.bottom_vertices))
    throw Error(ErrorKind::wrong_call, "the values of " + option("top_vertices") + " and " +
                                           option("bottom_vertices") + " need " + option("full"));
  Edges found(edges, options.source, options.target, false);
  Side& side = found.side;
  const bool top = options.side == graph::Side::top;
  const int own = side.keys[top ? 0 : 1];
  const int via = side.keys[top ? 1 : 0];
  ColumnList others = all_columns(*side.source->schema());
  for (const int key : side.keys) std::erase(others, key);

  const auto values_of = [&](int id, const std::optional<Input>& vertices) {
    return vertices ? attach(side, id, *vertices, limits, context) : std::vector<VertexValue>{};
  };
  const auto own_values = values_of(own, top ? options.top_vertices : options.bottom_vertices);
  const auto via_values = values_of(via, top ? options.bottom_vertices : options.top_vertices);

  CrossShape shape{.label = own, .inspect = std::bind_front(&Edges::require_ids, found)};
  const auto add = [&](const std::string& name, int column, int ResultColumn::* member) {
    shape.columns.push_back({side.source->schema()->field(column)->WithName(name)});
    shape.columns.back().*member = column;
  };
  add("a", own, &ResultColumn::left);
  add("b", own, &ResultColumn::right);
  if (options.full) add("via", via, &ResultColumn::left);
  std::ranges::copy(on_both_members(side, others), std::back_inserter(shape.columns));
  for (const auto& [name, column] : own_values) add("a_" + name, column, &ResultColumn::left);
  for (const auto& [name, column] : own_values) add("b_" + name, column, &ResultColumn::right);
  for (const auto& [name, column] : via_values) add("via_" + name, column, &ResultColumn::left);

  const CrossGroupOptions crossing{.on = {side.field(via).name()},
                                   .pairs = Pairing::ordered,
                                   .select = options.select,
                                   .limit = options.limit,
                                   .max_rows = options.max_rows};
  return cross_pairs(limits, Sides(Source::as_input(side.source), crossing.on, {}), shape, crossing,
                     context);
}

}  // namespace tenon::detail
