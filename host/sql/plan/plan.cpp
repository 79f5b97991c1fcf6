#include "host/sql/plan/plan.hpp"

#include <ranges>

#include "host/ops/expr/functions.hpp"

namespace tenon::detail::sql {
namespace {

bool can_also_compute(const Node& node, const Expr& value) {
  return node.as<Compute>() && node.filters.empty() && !node.origin &&
         holds_all(node.inputs[0].columns, value);
}

}  // namespace

std::string Namer::operator()(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) name = wanted + '_' + std::to_string(++repeats_[wanted]);
  return name;
}

void stack(Node& node, decltype(Node::step) step, std::string_view text, ColumnSet columns) {
  Node top{std::move(step), text, std::move(columns)};
  top.rows = node.rows;
  top.inputs.push_back(std::move(node));
  node = std::move(top);
}

Node joined(Node left, Node right, Join join, std::string_view text) {
  ColumnSet columns = left.columns;
  if (kernels::has_right_columns(join.how))
    columns.insert(right.columns.begin(), right.columns.end());
  stack(left, std::move(join), text, std::move(columns));
  left.inputs.push_back(std::move(right));
  return left;
}

Expr as_column(Node& node, const Expr& value, Namer& namer, const std::string& name) {
  if (value->kind == Expression::Kind::column) return value;
  if (can_also_compute(node, value)) {
    for (const Assignment& known : node.as<Compute>()->assignments) {
      if (same(known.value, value)) return known.column;
    }
  }
  return as_new_column(node, value, namer, name);
}

Expr as_new_column(Node& node, const Expr& value, Namer& namer, const std::string& name) {
  if (!can_also_compute(node, value)) stack(node, Compute{}, node.text, node.columns);
  constexpr std::size_t longest = 60;
  const std::string text = name.empty() ? text_of(value) : name;
  const Expr made = column(namer(text.size() > longest ? "value" : text), value->type);
  node.columns.insert(made);
  return node.as<Compute>()->assignments.emplace_back(made, value).column;
}

Expr number_rows(Node& node, Exprs keys, std::vector<SortKey> order, Namer& namer) {
  for (Expr& key : keys) key = as_column(node, groupable(key), namer);
  Expr number = column(namer("row_number"), arrow::int64());
  stack(node, Over{std::move(keys), std::move(order), {{{number, "row_number"}}}}, node.text,
        node.columns);
  node.columns.insert(number);
  return number;
}

Expr substituted(const Expr& expr, const Exprs& from, const Exprs& to) {
  return rewritten(expr, [&](const Expr& part) -> Expr {
    const auto found = std::ranges::find_if(
        from, [&](const Expr& one) { return one->kind == part->kind && one->name == part->name; });
    return found == from.end() ? nullptr : to[found - from.begin()];
  });
}

Expr inlined(const Expr& expr, const Node& node) {
  const auto* const compute = node.as<Compute>();
  if (!compute || node.inputs.empty()) return expr;
  Expr value = expr;
  for (const auto& [made, held] : std::views::reverse(compute->assignments))
    value = substituted(value, {made}, {held});
  return inlined(value, node.inputs[0]);
}

Exprs Join::times_of(int side) const {
  Exprs both = {times[side], ends[side]};
  std::erase(both, nullptr);
  return timing ? both : Exprs{};
}

void append(Exprs& to, const Exprs& more) { to.insert(to.end(), more.begin(), more.end()); }

std::optional<int> side_of(const Expr& expr, const Node& node) {
  for (const int side : {0, 1}) {
    if (holds_all(node.inputs[side].columns, expr) && !holds_all({}, expr)) return side;
  }
  return {};
}

std::optional<ExprPair> across(const Expr& comparison, const Node& node) {
  ExprPair pair = {comparison->operands[0], comparison->operands[1]};
  if (comparable(bare(pair[0])->type, bare(pair[1])->type)) pair = {bare(pair[0]), bare(pair[1])};
  if (side_of(pair[0], node) == 1) std::swap(pair[0], pair[1]);
  return side_of(pair[0], node) == 0 && side_of(pair[1], node) == 1 ? std::optional(pair)
                                                                    : std::nullopt;
}

ColumnList columns_read(const Node& scan) {
  const ColumnSet filtered = columns_of(scan.filters);
  ColumnList read;
  for (int i = 0; const Expr& one : scan.as<TableScan>()->columns) {
    if (scan.columns.contains(one) || filtered.contains(one)) read.push_back(i);
    ++i;
  }
  return read.empty() ? ColumnList{0} : read;  // a source counts its rows by a column
}

const Node* scan_under(const Node& node) {
  if (node.as<Compute>()) return scan_under(node.inputs[0]);
  return node.as<TableScan>() ? &node : nullptr;
}

bool is_stream(const Node& node) {
  if (const auto* scan = node.as<TableScan>()) return scan->is_stream;
  const auto* join = node.as<Join>();
  if (node.as<Compute>() || (join && join->is_asof)) return is_stream(node.inputs[0]);
  return join && !is_changelog(join->how, is_stream(node.inputs[0]), is_stream(node.inputs[1]));
}

Expr later_of(const Expr& first, const Expr& second) {
  if (!first || !second) return first ? first : second;
  const Expr second_is_later =
      operation("or", {operation("is null", {first}), compared("<", first, second)});
  return first_that_holds({second_is_later, second, first});
}

SchemaPtr schema_of(const std::vector<Output>& outputs) {
  arrow::FieldVector fields;
  for (const Output& output : outputs)
    fields.push_back(arrow::field(output.name, output.column->type));
  return arrow::schema(std::move(fields));
}

}  // namespace tenon::detail::sql
