#include "host/sql/optimizer/planner.hpp"

#include <numeric>

#include "host/sql/optimizer/conditions.hpp"
#include "host/sql/optimizer/estimates.hpp"

namespace tenon::detail::sql {
namespace {

bool is_plain_inner(const Node& node) {
  const auto* join = node.as<Join>();
  return join && join->how == How::inner && !join->is_asof;
}

/// Padding that the filters would drop need not be made.
void simplify_outer_join(Node& node) {
  auto* const join = node.as<Join>();
  if (!join || join->is_asof || !kernels::has_right_columns(join->how)) return;
  const auto stays_padded = [&](int side, How own) {
    return (join->how == own || join->how == How::full) &&
           std::ranges::none_of(node.filters, [&](const Expr& filter) {
             return rejects_nulls(filter, node.inputs[side].columns);
           });
  };
  const bool pads_left = stays_padded(0, How::right);
  const bool pads_right = stays_padded(1, How::left);
  join->how = pads_left    ? (pads_right ? How::full : How::right)
              : pads_right ? How::left
                           : How::inner;
}

class Planner {
 public:
  Planner(Namer& namer, bool is_streaming) : namer_(namer), is_streaming_(is_streaming) {}

  /// Estimates matter only under a join.
  void place(Node& node, bool is_joined) {
    if (!is_streaming_) {
      node.filters = factored(node.filters);
      if (auto* join = node.as<Join>()) join->conditions = factored(join->conditions);
      simplify_outer_join(node);
      if (is_plain_inner(node)) return order_joins(node);
    }
    push_through(node);
    for (Node& input : node.inputs)
      place(input, is_joined || (node.inputs.size() > 1 && !node.as<Union>()));
    if (node.as<Join>()) return finish_join(node);
    if (const auto* limit = node.as<Limit>(); limit && limit->rows && node.inputs[0].as<Sort>())
      node.inputs[0].as<Sort>()->top = *limit->rows + std::min(limit->offset, ~*limit->rows);
    estimates_.estimate(node, is_joined && !is_streaming_);
    if (!is_streaming_) aggregate_over_ranges(node, namer_);
  }

 private:
  void push_through(Node& node) const {
    if (is_plain_inner(node)) return push_through_stream_join(node);
    if (node.as<Join>()) return push_through_join(node);
    if (const auto* all = node.as<Union>()) {
      for (const Expr& filter : std::exchange(node.filters, {})) {
        for (std::size_t i = 0; i < node.inputs.size(); ++i)
          push(node.inputs[i], {substituted(filter, all->results, all->given[i])});
      }
    }
    if (const auto* over = node.as<Over>())
      push(node.inputs[0], take_within(node.filters, columns_of(over->keys)));
    if (node.as<Compute>() || node.as<Sort>() || has_keys(node))
      push(node.inputs[0], take_within(node.filters, node.inputs[0].columns));
  }

  /// Without keys, an aggregate gives a row even if its input has none.
  static bool has_keys(const Node& node) {
    const auto* aggregate = node.as<Aggregate>();
    return aggregate && !aggregate->keys.empty() && !aggregate->window;
  }

  static void push(Node& input, const Exprs& filters) {
    append(input.filters, filters);
    if (!filters.empty()) input.origin = nullptr;
  }

  /// WHERE may go to a side that is never padded, and ON to one whose unmatched rows are not kept.
  void push_through_join(Node& node) const {
    Join& join = *node.as<Join>();
    const How how = join.how;
    if (how == How::full) return;
    Node& kept = node.inputs[how == How::right ? 1 : 0];
    Node& other = node.inputs[how == How::right ? 0 : 1];
    push(kept, take_within(node.filters, kept.columns));
    push(other, take_within(join.conditions, other.columns));
    push(other, implied_within(is_streaming_ ? Exprs{} : join.conditions, other.columns));
    if (how == How::semi || how == How::inner)
      push(kept, take_within(join.conditions, kept.columns));
  }

  /// Here ON also sets a table's key and a window, so WHERE joins it only where there is no ON.
  static void push_through_stream_join(Node& node) {
    Exprs& conditions = node.as<Join>()->conditions;
    if (conditions.empty()) conditions.swap(node.filters);
    for (Node& input : node.inputs) {
      push(input, take_within(conditions, input.columns));
      push(input, take_within(node.filters, input.columns));
    }
  }

  void finish_join(Node& node) {
    estimates_.estimate(node, !is_streaming_);
    choose_method(node, namer_, is_streaming_);
  }

  static void flatten(Node& node, std::vector<Node>& tables, Exprs& conditions) {
    if (!is_plain_inner(node)) return tables.push_back(std::move(node));
    for (Node& input : node.inputs) flatten(input, tables, conditions);
    append(conditions, factored(node.as<Join>()->conditions));
    append(conditions, factored(node.filters));
  }

  /// The conditions that join just two tables, by those two.
  static auto links(const std::vector<Node>& tables, const Exprs& conditions) {
    std::unordered_map<std::string_view, std::size_t> owners;
    for (std::size_t i = 0; i < tables.size(); ++i) {
      for (const Expr& one : tables[i].columns) owners[one->name] = i;
    }
    std::map<std::pair<std::size_t, std::size_t>, Exprs> found;
    for (const Expr& condition : conditions) {
      std::set<std::size_t> used;
      for (const Expr& one : columns_of({condition})) used.insert(owners.at(one->name));
      if (used.size() == 2) found[{*used.begin(), *used.rbegin()}].push_back(condition);
    }
    return found;
  }

  /// Two linked tables that give the fewest rows, or else the two shortest.
  std::pair<std::size_t, std::size_t> best_pair(const std::vector<Node>& tables,
                                                const Exprs& conditions) {
    std::vector<std::size_t> by_rows(tables.size());
    std::iota(by_rows.begin(), by_rows.end(), 0);
    std::ranges::stable_sort(by_rows, {}, [&](std::size_t i) { return tables[i].rows; });
    std::pair<std::size_t, std::size_t> best = std::minmax(by_rows[0], by_rows[1]);
    double least = std::numeric_limits<double>::infinity();
    for (const auto& [pair, linking] : links(tables, conditions)) {
      const Node& left = tables[pair.first];
      const Node& right = tables[pair.second];
      // Without a key, every pair is tried.
      const double cost = std::ranges::any_of(linking, is_equality)
                              ? estimates_.joined_rows(left, right, linking, true)
                              : left.rows * right.rows;
      if (cost < least) std::tie(best, least) = std::pair(pair, cost);
    }
    return best;
  }

  /// Joins the best pair, again and again.
  void order_joins(Node& node) {
    const std::string_view text = node.text;
    std::vector<Node> tables;
    Exprs conditions;
    flatten(node, tables, conditions);
    for (Node& table : tables) {
      push(table, take_within(conditions, table.columns));
      push(table, implied_within(conditions, table.columns));
      place(table, true);
    }
    while (tables.size() > 1) {
      const auto [first, second] = best_pair(tables, conditions);
      Node both =
          joined(std::move(tables[first]), std::move(tables[second]), {How::inner, {}}, text);
      both.as<Join>()->conditions = take_within(conditions, both.columns);
      finish_join(both);
      tables[first] = std::move(both);
      tables.erase(tables.begin() + static_cast<std::ptrdiff_t>(second));
    }
    node = std::move(tables[0]);
  }

  Namer& namer_;
  bool is_streaming_;
  Estimates estimates_;
};

}  // namespace

void plan(Query& query, Namer& namer, bool is_joined) {
  Planner(namer, query.is_streaming).place(query.plan, is_joined);
  ColumnSet needed;
  for (const Output& output : query.outputs) needed.insert(output.column);
  prune(query.plan, needed);
}

}  // namespace tenon::detail::sql
