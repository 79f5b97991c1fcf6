#include "host/sql/streaming/streaming.hpp"

#include "host/ops/common/option_names.hpp"
#include "host/sql/streaming/join_planner.hpp"
#include "host/sql/streaming/query_stage.hpp"
#include "host/stream/runtime/stream_operator.hpp"

namespace tenon::detail::sql {
namespace {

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
        bounds_(job.bounds),
        limits_(job.limits),
        post_join_{.query = std::make_shared<const Query>(std::move(job.query)),
                   .steps = {},
                   .joined = nullptr,
                   .is_for_topic = delivery_.output.index() == 1,
                   .identity = "query" + on_one_line(job.statement) + '\n',
                   .explanation = std::move(job.plan),
                   .topic_schemas = catalog.topic_schemas} {}

  std::shared_ptr<Rows> start() && {
    const Node& bottom = find_steps();
    PlannedJoin planned = plan_joins(bottom, post_join_.query->window, catalog_);
    post_join_.joined = schema_of(planned.columns);
    post_join_.is_changelog = !is_stream(bottom);
    plan_lateness(planned);
    StreamOptions& options = planned.query.options;
    options.limit = bounds_.limit;
    options.max_rows = bounds_.max_rows;
    options.drop_late = catalog_.options.drop_late;
    return stream_rows({std::move(planned.query), query_stage(std::move(post_join_)), limits_},
                       delivery_, catalog_.context);
  }

 private:
  /// Returns the last join, or the lone scan.
  const Node& find_steps() {
    const Node* node = &post_join_.query->plan;
    if (const auto* limit = node->as<Limit>()) {
      if (!delivery_.checkpoint.empty())
        refuse(node->text, "LIMIT does not go with " + option("checkpoint"));
      if (limit->offset > 0 || !limit->rows) refuse(node->text, "a streaming query has no OFFSET");
      bounds_.limit = std::min(*limit->rows, bounds_.limit.value_or(*limit->rows));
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
               "a streaming query groups rows only within GROUP BY TUMBLE(...) or SLIDING(...), "
               "and so has no DISTINCT");
      aggregate_ = node;
    }
    return *node;
  }

  void plan_lateness(const PlannedJoin& planned) {
    const SqlOptions& given = catalog_.options;
    if (aggregate_ && post_join_.is_changelog)
      refuse(aggregate_->text, "a join that gives a changelog cannot be aggregated");
    require_call(aggregate_ || planned.is_timed ||
                     !(given.grace || given.drop_late || !delivery_.late.empty()),
                 option("grace") + ", " + option("late") + " and " + option("drop_late") +
                     " need a window, or an ASOF JOIN");
    if (given.grace) {
      require_call(given.grace->amount >= 0, option("grace") + " must not be negative");
      post_join_.slack.push_back(*given.grace);
      post_join_.identity += "grace " + spelt(*given.grace) + '\n';
    }
    post_join_.slack.push_back(planned.row_delay);
  }

  const Catalog& catalog_;
  Delivery delivery_;
  RowBounds bounds_;
  Limits limits_;
  QueryStagePlan post_join_;
  const Node* aggregate_ = nullptr;
};

}  // namespace

std::shared_ptr<Rows> streamed(StreamJob job, const Catalog& catalog) {
  return StreamPlanner(std::move(job), catalog).start();
}

std::string describe_state(const Node& join, const std::optional<Window>& window) {
  if (join.as<Join>()->is_asof) return "keeps the versions that a record can still need";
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
