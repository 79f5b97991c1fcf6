#include "host/sql/optimizer/estimates.hpp"

#include <cmath>

#include "host/ops/aggregate/group_table.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/optimizer/conditions.hpp"
#include "host/sql/plan/steps.hpp"

namespace tenon::detail::sql {
namespace {

/// Of rows that pass a condition about which nothing is known.
constexpr double usual_share = 0.3;

double guessed_share(const Exprs& filters) { return std::pow(usual_share, filters.size()); }

double rows_of_source(const Source& source) { return static_cast<double>(source.extent({}).rows); }

/// All of a short table. Of a longer one, whose rows are often in order, the starts of a few parts.
void for_sample(Source& source, const ColumnList& columns,
                const std::function<void(const BatchPtr&)>& visit) {
  constexpr std::int64_t short_rows = 1 << 17;
  constexpr std::int64_t part_rows = 1 << 12;
  constexpr std::size_t parts = 3;
  const bool is_short = source.extent({}).rows <= short_rows;
  std::vector<Split> splits =
      source.splits({columns, is_short ? Limits{}.batch_rows : part_rows, Limits{}.batch_bytes, 1});
  const std::size_t count = is_short ? splits.size() : std::min(parts, splits.size());
  for (std::size_t i = 0; i < count; ++i) {
    const NextBatch next = std::move(splits[(2 * i + 1) * splits.size() / (2 * count)].next);
    while (const BatchPtr batch = next()) {
      visit(is_short ? batch : batch->Slice(0, part_rows));
      if (!is_short) break;
    }
  }
}

double sampled_share(const Node& node) {
  const TableScan& scan = *node.as<TableScan>();
  const ColumnList read = columns_read({scan, node.text, {}, {}, node.filters});
  double rows = 1;
  double passed = 0.5;
  try {
    for_sample(*scan.source, read, [&](const BatchPtr& batch) {
      rows += static_cast<double>(batch->num_rows());
      passed += static_cast<double>(passing(node.filters, as_scanned(scan, read, *batch)).size());
    });
  } catch (const Error&) {
    return guessed_share(node.filters);  // the query reports it, if it comes to those rows
  }
  return passed / rows;
}

double distinct_in(Source& source, int place) {
  const double rows = rows_of_source(source);
  if (const auto bounds = source.bounds(place))
    return std::min(rows,
                    static_cast<double>(bounds->most) - static_cast<double>(bounds->least) + 1);
  const Expr values = column("values", source.schema()->field(place)->type());
  if (!source.extent({}).whole || family_of(values) == Family::nested) return rows;
  GroupTable table;
  double seen = 1;
  for_sample(source, {place}, [&, key = plain(values)](const BatchPtr& batch) {
    seen += static_cast<double>(batch->num_rows());
    table.number({evaluate(key, with_schema(*batch, schema_of(ColumnSet{values})))},
                 batch->num_rows());
  });
  // Values that all come again and again have all been seen.
  return table.size() * 8.0 < seen ? table.size() : rows * table.size() / seen;
}

}  // namespace

void Estimates::add_scan(const TableScan& scan) {
  for (int i = 0; const Expr& one : scan.columns)
    columns_.emplace(one->name, std::make_shared<Stored>(Stored{scan.source, i++, tables_}));
  ++tables_;
}

Estimates::Stored* Estimates::stored(const Expr& value) const {
  const auto found = columns_.find(bare(value)->name);
  return found == columns_.end() || bare(value)->kind != Expression::Kind::column
             ? nullptr
             : found->second.get();
}

double Estimates::distinct(const Expr& value, const Node& node, bool samples) const {
  Stored* const own = stored(value);
  if (!own) return std::max(node.rows, 1.0);
  if (!own->distinct && samples) own->distinct = distinct_in(*own->source, own->column);
  return std::max(own->distinct.value_or(rows_of_source(*own->source)), 1.0);
}

void Estimates::estimate(Node& node, bool samples) {
  const auto* scan = node.as<TableScan>();
  const bool is_sampled =
      scan && samples && !node.filters.empty() && scan->source->extent({}).whole;
  node.rows =
      step_rows(node, samples) * (is_sampled ? sampled_share(node) : guessed_share(node.filters));
}

double Estimates::step_rows(const Node& node, bool samples) {
  if (const auto* scan = node.as<TableScan>()) {
    add_scan(*scan);
    constexpr double piped_rows = 1e9;
    return scan->source->extent({}).whole || scan->source->producer()
               ? rows_of_source(*scan->source)
               : piped_rows;
  }
  if (const auto* common = node.as<CommonScan>()) return common->query->plan.rows;
  if (node.as<Join>()) return join_rows(node, samples);
  double rows = 0;
  for (const Node& input : node.inputs)
    rows = node.as<Union>() ? rows + input.rows : std::max(rows, input.rows);
  if (const auto* compute = node.as<Compute>()) {
    for (const auto& [made, value] : compute->assignments) {
      if (stored(value)) columns_.emplace(made->name, columns_.at(bare(value)->name));
    }
  }
  if (const auto* aggregate = node.as<Aggregate>()) {
    double groups = 1;
    for (const Expr& key : aggregate->keys) groups *= distinct(key, node.inputs[0], samples);
    return aggregate->keys.empty() ? 1 : std::min(groups, rows / 2);
  }
  const auto* limit = node.as<Limit>();
  return limit && limit->rows ? std::min(rows, static_cast<double>(*limit->rows)) : rows;
}

double Estimates::join_rows(const Node& node, bool samples) {
  const Join& join = *node.as<Join>();
  const double left = node.inputs[0].rows;
  const double pairs = joined_rows(node.inputs[0], node.inputs[1], join.conditions, samples);
  if (join.is_asof || join.how == How::anti) return left;
  if (join.how == How::semi) return std::min(left, pairs);
  if (join.how == How::inner) return pairs;
  return std::max(
      {pairs, join.how == How::right ? 0 : left, join.how == How::left ? 0 : node.inputs[1].rows});
}

// The keys are taken to be drawn from the smaller of their two sets of values. Several keys of two
// tables together have no more values than the shorter table has rows.
double Estimates::joined_rows(const Node& left, const Node& right, const Exprs& conditions,
                              bool samples) {
  std::map<std::pair<int, int>, double> values;  // by the keys' tables
  ColumnSet counted;
  double rows = left.rows * right.rows;
  for (const Expr& condition : conditions) {
    ExprPair key = {};
    if (is_equality(condition)) key = {bare(condition->operands[0]), bare(condition->operands[1])};
    if (key[0] && !holds_all(left.columns, key[0])) std::swap(key[0], key[1]);
    if (!key[0] || !holds_all(left.columns, key[0]) || !holds_all(right.columns, key[1])) {
      rows *= usual_share;
      continue;
    }
    // a = c adds nothing to b = c, as a = b has been seen to.
    const std::size_t known = counted.size();
    counted.insert({key[0], key[1]});
    if (counted.size() < known + 2) continue;
    const std::array sides = {&left, &right};
    std::array<double, 2> own = {};
    std::array<double, 2> table_rows = {};
    std::array<int, 2> tables = {};
    for (const int side : {0, 1}) {
      const Stored* const base = stored(key[side]);
      own[side] = distinct(key[side], *sides[side], samples);
      table_rows[side] = base ? rows_of_source(*base->source) : own[side];
      tables[side] = base ? base->table : -1;
    }
    const int shorter = table_rows[1] < table_rows[0];
    const double count =
        std::max(std::min(own[0], own[1]), std::min(own[shorter], sides[shorter]->rows));
    double& all = values.try_emplace({tables[0], tables[1]}, 1).first->second;
    all = std::max(count, std::min(all * count, table_rows[shorter]));
  }
  for (const auto& entry : values) rows /= entry.second;
  return rows;
}

}  // namespace tenon::detail::sql
