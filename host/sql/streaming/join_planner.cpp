#include "host/sql/streaming/join_planner.hpp"

#include "host/keys/points.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/parser/syntax.hpp"
#include "host/sql/plan/steps.hpp"
#include "host/stream/runtime/replay.hpp"

namespace tenon::detail::sql {
namespace {

Distance sum_of(Distance a, const Distance& b) {
  a.amount += b.amount;
  a.has_unit |= b.has_unit;
  return a;
}

Distance longer_of(const Distance& a, const Distance& b) { return a.amount > b.amount ? a : b; }

/// Returns the name under which `side` has `value`, which is added to it if need be.
std::string carried(SideColumns& side, const Expr& value, const std::string& name) {
  if (value->kind == Expression::Kind::column && side.node.columns.contains(value))
    return value->name;
  return side.more.emplace_back(column(name, value->type), value).column->name;
}

/// Checkpoints hold these names.
std::string own_name(int side, const char* role) {
  return std::string(side == 0 ? "_left_" : "_right_") + role;
}

class JoinPlanner {
 public:
  JoinPlanner(const Node& bottom, const std::optional<Window>& window, const Catalog& catalog)
      : window_(window), catalog_(catalog) {
    survey(bottom);
  }

  PlannedJoin plan_join(const Node& node, bool gives_time) {
    const Join& join = *node.as<Join>();
    require_streamable(node);
    PlannedJoin planned{{}, columns_of(node.filters)};
    planned.columns.insert(node.columns.begin(), node.columns.end());
    StreamOptions& options = planned.query.options;
    options.how = join.how;
    for (const auto& [a, b] : join.keys) options.on.emplace_back(a->name, b->name);
    if (const auto reach = reach_of(node, window_))
      std::tie(options.before, options.after) = std::pair(reach->before, reach->after);

    const bool needs_times = gives_time || (options.before && !join.timing);
    const std::array times = {plan_side(node, 0, needs_times, planned),
                              plan_side(node, 1, needs_times, planned)};
    options.time = {times[0]->name, times[1]->name};
    select_columns(planned, !is_stream(node));
    for (int side = 0; gives_time && side < 2; ++side) {
      if (!is_stream(node.inputs[side]) || (side == 1 && join.is_asof)) continue;
      const Expr given = column(own_name(side, "row_time"), times[side]->type);
      options.select.emplace_back(given->name, times[side]->name);
      planned.row_time = later_of(planned.row_time, given);
    }
    if (options.before || join.is_asof) plan_waiting(planned);
    return planned;
  }

  PlannedJoin plan_alone(const Node& node) const {
    const TableScan& scan = *node.as<TableScan>();
    if (!scan.is_stream && !scan.key)
      refuse(node.text, "a table that is not joined needs a _key column");
    const Expr nothing = null_of(arrow::null());
    SideColumns side{node};
    PlannedJoin planned{{}, node.columns};
    planned.query.options = {
        .on = {{carried(side, scan.key ? scan.key : nothing, own_name(0, "key")), "_none"}},
        .how = How::left,
        .left_as = scan.is_stream ? As::stream : As::table,
        .right_as = As::table,
        .time = {{carried(side, scan.time ? scan.time : nothing, own_name(0, "time")), "_none"}}};
    const auto none = [](const SchemaPtr& /*known*/) {
      return replayed(unwrap(arrow::Table::MakeEmpty(arrow::schema({{"_none", arrow::null()}}))));
    };
    planned.query.inputs = {scanned_input(side, catalog_.context), JoinInput{none}};
    select_columns(planned, !scan.is_stream);
    return planned;
  }

  /// Once the joins are planned.
  std::optional<kernels::TimeUnit> clock() const {
    return time_types_.empty() ? std::nullopt : std::optional(unit_of(time_types_));
  }

 private:
  void survey(const Node& node) {
    if (const auto* join = node.as<Join>(); join && join->timing)
      compared_times_.insert(compared_times_.end(), join->times.begin(), join->times.end());
    if (const auto* scan = node.as<TableScan>())
      has_untimed_stream_ |= scan->is_stream && !scan->time;
    for (const Node& input : node.inputs) survey(input);
  }

  static void require_streamable(const Node& node) {
    const Join& join = *node.as<Join>();
    for (const Node& input : node.inputs) {
      if (!bottom_of(input).as<TableScan>() && !bottom_of(input).as<Join>())
        refuse(node.text,
               "a streaming query joins inputs and joins, which it may only filter and compute on. "
               "Send other rows to a topic to join them");
    }
    if (!kernels::has_right_columns(join.how))
      refuse(node.text, "a streaming query has no SEMI or ANTI JOIN");
    if (join.is_asof && (join.timing->pick != kernels::Pick::backward || join.timing->strict ||
                         join.timing->after || !is_stream(node.inputs[0]) ||
                         !(is_stream(node.inputs[1]) || scan_under(node.inputs[1]))))
      refuse(node.text,
             "a streaming ASOF JOIN has a stream on its left, no changelog on its right, and the "
             "one inequality left.time >= right.time");
    if (!join.conditions.empty())
      refuse(node.text,
             "a streaming outer or ASOF join cannot be on " + text_of(join.conditions[0]));
  }

  /// Returns the side's column of times.
  Expr plan_side(const Node& node, int index, bool needs_time, PlannedJoin& planned) {
    const Join& join = *node.as<Join>();
    SideColumns side{node.inputs[index]};
    const Node& bottom = bottom_of(side.node);
    plan_role(node, index, side, planned.query.options);
    std::optional<PlannedJoin> below;
    if (bottom.as<Join>()) below = plan_join(bottom, needs_time && !join.timing);

    Expr time = join.timing ? join.times[index]
                : below     ? below->row_time
                            : arrival_time(*bottom.as<TableScan>());
    if (!time) time = null_of(arrow::null());
    Expr held = column(carried(side, time, own_name(index, "time")), time->type);
    if (join.is_asof && index == 1 && is_stream(side.node)) side.voided = held->name;
    add_time(node, time);
    if (!below) {
      planned.query.inputs[index] = scanned_input(side, catalog_.context);
      return held;
    }
    planned.is_timed |= below->is_timed;
    planned.row_delay = planned.delay = longer_of(planned.delay, below->delay);
    planned.spread = sum_of(planned.spread, below->spread);
    planned.query.inputs[index] = joined_input(side, std::move(below->query));
    return held;
  }

  /// A record with a null time arrives at once, so a table without times comes before a stream.
  Expr arrival_time(const TableScan& scan) const {
    if (has_untimed_stream_ && compared_times_.empty())
      return scan.is_stream ? integer_literal(0) : nullptr;
    const auto compared = std::ranges::find_first_of(scan.columns, compared_times_);
    return compared == scan.columns.end() ? scan.time : *compared;
  }

  void add_time(const Node& node, const Expr& time) {
    if (family_of(time) == Family::null) return;
    if (first_time_ && !comparable(first_time_->type, time->type))
      refuse(node.text, "the inputs' times cannot be compared: " + text_of(first_time_) + " is " +
                            first_time_->type->ToString() + ", and " + text_of(time) + " is " +
                            time->type->ToString());
    if (!first_time_) first_time_ = time;
    time_types_.push_back(time->type);
  }

  /// A record that fails a table's filter removes its key, and has no computed column to say which.
  static void require_removable(const Node& node) {
    const Join& join = *node.as<Join>();
    const ColumnSet scanned = columns_of(scan_under(node.inputs[1])->as<TableScan>()->columns);
    const auto is_computed = [&](const ExprPair& pair) { return !scanned.contains(pair[1]); };
    if (has_filters(node.inputs[1]) &&
        (is_computed(join.times) || std::ranges::any_of(join.keys, is_computed)))
      refuse(node.text,
             "an ASOF JOIN of a filtered table needs that table's own columns as key and time. "
             "SELECT STREAM from it, to pass over the records that fail");
  }

  static void plan_role(const Node& node, int index, SideColumns& side, StreamOptions& options) {
    const Join& join = *node.as<Join>();
    As& role = index == 0 ? options.left_as : options.right_as;
    role = join.is_asof && index == 1 ? As::versioned
           : is_stream(side.node)     ? As::stream
                                      : As::table;
    if (role == As::versioned && !is_stream(side.node)) require_removable(node);
    if (role != As::table) return;
    std::vector<std::string>& primary_key = index == 0 ? options.left_key : options.right_key;
    const auto* scan = bottom_of(side.node).as<TableScan>();
    if (!scan) {
      for (const char* name : row_number_names)
        primary_key.push_back(carried(side, column(name, arrow::int64()), own_name(index, name)));
    } else if (scan->key) {
      primary_key.push_back(carried(side, scan->key, own_name(index, "key")));
    } else if (has_filters(side.node) && std::ranges::any_of(join.keys, [&](const ExprPair& key) {
                 return !columns_of(scan->columns).contains(key[index]);
               })) {
      refuse(node.text, "a filtered table that is joined on an expression needs a _key column");
    }
  }

  /// Rows that have waited in an earlier join must not be late for this one.
  void plan_waiting(PlannedJoin& planned) const {
    StreamOptions& options = planned.query.options;
    options.grace = catalog_.options.grace;
    if (planned.is_timed) options.grace = sum_of(options.grace.value_or(0), planned.delay);
    const Distance reach = options.before ? longer_of(*options.before, *options.after) : 0;
    planned.spread = sum_of(planned.spread, reach);
    planned.delay = sum_of(planned.delay, planned.spread);
    // A match comes with its later record, but a padded row only once its window has closed.
    if (planned.is_timed || options.how != How::inner) planned.row_delay = planned.delay;
    planned.is_timed = true;
  }

  void select_columns(PlannedJoin& planned, bool is_changelog) const {
    StreamOptions& options = planned.query.options;
    options.batch_rows = catalog_.options.batch_rows;
    if (is_changelog) options.select.emplace_back(change_name);
    for (const Expr& one : planned.columns) options.select.emplace_back(one->name);
    if (planned.columns.empty()) options.select.emplace_back(options.on[0].left);
  }

  const std::optional<Window>& window_;
  const Catalog& catalog_;
  Exprs compared_times_;
  bool has_untimed_stream_ = false;
  Expr first_time_;
  arrow::DataTypeVector time_types_;
};

}  // namespace

PlannedJoin plan_joins(const Node& bottom, const std::optional<Window>& window,
                       const Catalog& catalog) {
  JoinPlanner planner(bottom, window, catalog);
  if (!bottom.as<Join>()) return planner.plan_alone(bottom);
  PlannedJoin planned = planner.plan_join(bottom, false);
  if (planned.query.inputs[0].join || planned.query.inputs[1].join)
    planned.query.clock = planner.clock();
  return planned;
}

std::optional<kernels::TimeOptions> reach_of(const Node& join,
                                             const std::optional<Window>& window) {
  const Join& step = *join.as<Join>();
  if (step.is_asof || !std::ranges::all_of(join.inputs, is_stream)) return {};
  if (step.timing || !window) return step.timing;
  return kernels::TimeOptions::band(window->length, window->length);
}

}  // namespace tenon::detail::sql
