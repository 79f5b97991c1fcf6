#include "host/sql/streaming/streaming.hpp"

#include "host/ops/common/option_names.hpp"
#include "host/ops/expr/functions.hpp"
#include "host/sql/plan/steps.hpp"
#include "host/sql/streaming/query_stage.hpp"
#include "host/sql/streaming/stream_input.hpp"
#include "host/stream/runtime/stream_operator.hpp"

namespace tenon::detail::sql {
namespace {

/// Of two streams: the band of ON, or else the window of GROUP BY each way.
std::optional<kernels::TimeOptions> reach_of(const Node& node,
                                             const std::optional<Window>& window) {
  if (!std::ranges::all_of(node.inputs, is_stream)) return {};
  if (node.as<Join>()->timing || !window) return node.as<Join>()->timing;
  return kernels::TimeOptions::band(window->length, window->length);
}

/// With one space for any run of them outside quotes.
std::string on_one_line(std::string_view text) {
  std::string line = " ";
  char open_quote = 0;
  for (const char c : text) {
    if (open_quote || !std::isspace(static_cast<unsigned char>(c))) {
      line += c == '\n' ? "\\n" : std::string(1, c);
    } else if (line.back() != ' ') {
      line += ' ';
    }
    if (c == open_quote) {
      open_quote = 0;
    } else if (!open_quote && (c == '\'' || c == '"' || c == '`')) {
      open_quote = c;
    }
  }
  return line;
}

class StreamPlanner {
 public:
  StreamPlanner(StreamJob job, const Catalog& catalog)
      : catalog_(catalog),
        delivery_(std::move(job.delivery)),
        options_{.batch_rows = catalog.options.batch_rows,
                 .limit = job.bounds.limit,
                 .max_rows = job.bounds.max_rows},
        post_join_{.query = std::make_shared<const Query>(std::move(job.query)),
                   .steps = {},
                   .joined = nullptr,
                   .is_for_topic = delivery_.output.index() == 1,
                   .identity = "query" + on_one_line(job.statement) + '\n',
                   .explanation = std::move(job.plan),
                   .topic_schemas = catalog.topic_schemas} {}

  std::shared_ptr<Rows> start() && {
    const Node& bottom = find_steps();
    bottom.as<Join>() ? plan_join(bottom) : plan_alone(bottom);
    ColumnSet joined = bottom.as<Join>() ? columns_of(bottom.filters) : ColumnSet{};
    joined.insert(bottom.columns.begin(), bottom.columns.end());
    post_join_.joined = schema_of(joined);
    post_join_.is_changelog =
        is_changelog(options_.how, options_.left_as == As::stream, options_.right_as == As::stream);
    if (post_join_.is_changelog) options_.select.emplace_back(change_name);
    for (const Expr& one : joined) options_.select.emplace_back(one->name);
    if (joined.empty()) options_.select.emplace_back(options_.on[0].left);
    plan_lateness();
    const auto open = [&](int side, const SchemaPtr& /*known*/) { return inputs_[side]; };
    return stream_rows({open, options_, query_stage(std::move(post_join_))}, delivery_,
                       catalog_.context, false);
  }

 private:
  /// Returns the join, or the lone scan.
  const Node& find_steps() {
    const Node* node = &post_join_.query->plan;
    if (const auto* limit = node->as<Limit>()) {
      if (!delivery_.checkpoint.empty())
        refuse(node->text, "LIMIT does not go with " + option("checkpoint"));
      if (limit->offset > 0 || !limit->rows) refuse(node->text, "a streaming query has no OFFSET");
      options_.limit = std::min(*limit->rows, options_.limit.value_or(*limit->rows));
      node = node->inputs.data();
    }
    for (; !node->as<TableScan>(); node = node->inputs.data()) {
      post_join_.steps.insert(post_join_.steps.begin(), node);
      if (node->as<Join>()) break;
      if (node->as<Compute>()) continue;
      if (!node->as<Aggregate>())
        refuse(node->text,
               "a streaming query has no ORDER BY, OVER, set operation or user-defined join, and "
               "LIMIT only at its end");
      if (!node->as<Aggregate>()->window)
        refuse(node->text,
               "a streaming query has no DISTINCT, and groups rows only within GROUP BY "
               "TUMBLE(...) or SLIDING(...)");
      aggregate_ = node;
    }
    return *node;
  }

  /// Returns the name under which `side` has `value`, which is added to it if need be.
  std::string carried(const Node& node, int side, const Expr& value, const std::string& role) {
    if (value->kind == Expression::Kind::column && node.columns.contains(value)) return value->name;
    const std::string name = (side == 0 ? "_left_" : "_right_") + role;
    return more_[side].emplace_back(column(name, value->type), value).column->name;
  }

  void plan_join(const Node& node) {
    const Join& join = *node.as<Join>();
    if (!std::ranges::all_of(node.inputs, scan_under))
      refuse(node.text,
             "a streaming query joins two inputs, which it may only filter and compute on. Send a "
             "join's rows to a topic to join them again");
    if (join.is_asof || !kernels::has_right_columns(join.how))
      refuse(node.text, "a streaming query has no ASOF, SEMI or ANTI JOIN");
    if (!join.conditions.empty())
      refuse(node.text, "a streaming outer join cannot be on " + text_of(join.conditions[0]));
    options_.how = join.how;
    for (const auto& [a, b] : join.keys) options_.on.emplace_back(a->name, b->name);
    if (const auto reach = reach_of(node, post_join_.query->window))
      std::tie(options_.before, options_.after) = std::pair(reach->before, reach->after);

    const auto scan_of = [&](int side) -> const TableScan& {
      return *scan_under(node.inputs[side])->as<TableScan>();
    };
    const auto is_untimed_stream = [&](int side) {
      return scan_of(side).is_stream && !scan_of(side).time;
    };
    std::array<std::string, 2> times;
    for (const int side : {0, 1}) {
      const Node& input = node.inputs[side];
      const TableScan& scan = scan_of(side);
      plan_role(node, side);
      // A record with a null time arrives at once, so a table without times comes before a stream.
      Expr time = join.timing ? join.times[side] : scan.time;
      if (!join.timing && (is_untimed_stream(0) || is_untimed_stream(1)))
        time = scan.is_stream ? integer_literal(0) : nullptr;
      times[side] = carried(input, side, time ? time : null_of(arrow::null()), "time");
      inputs_[side] = stream_input(input, more_[side], catalog_.context);
    }
    options_.time = {times[0], times[1]};
  }

  void plan_role(const Node& node, int side) {
    const Node& input = node.inputs[side];
    const Join& join = *node.as<Join>();
    const TableScan& scan = *scan_under(input)->as<TableScan>();
    As& role = side == 0 ? options_.left_as : options_.right_as;
    std::vector<std::string>& primary_key = side == 0 ? options_.left_key : options_.right_key;
    role = scan.is_stream ? As::stream : As::table;
    if (!scan.is_stream && scan.key) {
      primary_key.push_back(carried(input, side, scan.key, "key"));
    } else if (!scan.is_stream && has_filters(input) &&
               std::ranges::any_of(join.keys, [&](const ExprPair& key) {
                 return !columns_of(scan.columns).contains(key[side]);
               })) {
      refuse(node.text, "a filtered table that is joined on an expression needs a _key column");
    }
  }

  void plan_alone(const Node& node) {
    const TableScan& scan = *node.as<TableScan>();
    if (!scan.is_stream && !scan.key)
      refuse(node.text, "a table that is not joined needs a _key column");
    const Expr nothing = null_of(arrow::null());
    options_.how = How::left;
    options_.left_as = scan.is_stream ? As::stream : As::table;
    options_.right_as = As::table;
    options_.on = {{carried(node, 0, scan.key ? scan.key : nothing, "key"), "_none"}};
    options_.time = {carried(node, 0, scan.time ? scan.time : nothing, "time"), "_none"};
    const Input none(unwrap(arrow::Table::MakeEmpty(arrow::schema({{"_none", arrow::null()}}))));
    inputs_ = {stream_input(node, more_[0], catalog_.context), replayed(none)};
  }

  void plan_lateness() {
    const SqlOptions& given = catalog_.options;
    if (aggregate_ && post_join_.is_changelog)
      refuse(aggregate_->text, "a join that gives a changelog cannot be aggregated");
    require_call(
        aggregate_ || options_.before ||
            !(given.grace || given.drop_late || !delivery_.late.empty()),
        option("grace") + ", " + option("late") + " and " + option("drop_late") + " need a window");
    options_.drop_late = given.drop_late;
    if (options_.before) options_.grace = given.grace;
    if (given.grace) {
      require_call(given.grace->amount >= 0, option("grace") + " must not be negative");
      post_join_.slack.push_back(*given.grace);
      post_join_.identity += "grace " + spelt(*given.grace) + '\n';
    }
    // A padded row comes only once its window has closed.
    if (options_.before && options_.how != How::inner)
      post_join_.slack.push_back(
          options_.before->amount > options_.after->amount ? *options_.before : *options_.after);
  }

  const Catalog& catalog_;
  Delivery delivery_;
  StreamOptions options_;
  QueryStagePlan post_join_;
  const Node* aggregate_ = nullptr;
  std::array<std::vector<Assignment>, 2> more_;
  std::array<std::shared_ptr<Partitions>, 2> inputs_;
};

}  // namespace

std::shared_ptr<Rows> streamed(StreamJob job, const Catalog& catalog) {
  return StreamPlanner(std::move(job), catalog).start();
}

std::string describe_state(const Node& join, const std::optional<Window>& window) {
  if (const auto reach = reach_of(join, window)) return "keeps records " + spelt(*reach);
  const bool left = is_stream(join.inputs[0]);
  const bool right = is_stream(join.inputs[1]);
  const bool changes = is_changelog(join.as<Join>()->how, left, right);
  const bool grows = (left && right) || (changes && (left || right));
  return std::string(changes ? "gives a changelog; " : "") +
         (grows ? "keeps every record, so state grows with the stream"
                : "keeps each table's latest records");
}

std::map<std::string, SchemaPtr> saved_topic_schemas(const std::filesystem::path& checkpoint) {
  if (checkpoint.empty() || !exists(checkpoint)) return {};
  const std::filesystem::path file = CheckpointFolder(checkpoint).current();
  const std::string saved = exists(file) ? Snapshot(file).bookmark.note : "";
  return saved.empty() ? std::map<std::string, SchemaPtr>{} : topic_schemas_in(saved);
}

}  // namespace tenon::detail::sql
