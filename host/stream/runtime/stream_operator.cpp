// A stream that is pulled. It runs between pipelines, where it may use every worker. Each pause of
// a live one flushes its rows.
#include "host/stream/runtime/stream_operator.hpp"

#include "host/exec/plan/result.hpp"
#include "host/exec/runtime/generator.hpp"
#include "host/stream/runtime/replay.hpp"

namespace tenon::detail {
namespace {

class StreamOperator final : public Operator, RowSink {
 public:
  StreamOperator(const StreamQuery& query, const Delivery& delivery, bool explains_as_dot,
                 ExecutionContext& planning)
      : stream_(query, delivery, planning), explains_as_dot_(explains_as_dot) {}

  std::string name() const override { return "stream join"; }
  /// It reads its inputs record by record, outside any pipeline.
  std::vector<SourcePtr> inputs() const override { return {}; }
  SchemaPtr schema() const override { return stream_.schema(); }
  bool ordered() const override { return true; }
  std::string explain(ExecutionContext& /*exec*/) override {
    return stream_.explain(explains_as_dot_);
  }
  bool explains_all() const override { return explains_as_dot_; }

  Pipelines start(ExecutionContext& exec, bool count_only) override {
    counts_only_ = count_only;
    generator_.emplace([&] { stream_.run(*this, exec); });
    while (!ended_) co_yield next_rows();
  }

 private:
  /// Enough for the workers to share, or what comes before a pause.
  Task next_rows() {
    Batches batches;
    bool flushes = false;
    while (!flushes && batches.size() < 2 * batches_in_a_round) {
      const BatchPtr rows = generator_->next();
      ended_ = !rows;
      flushes = !rows || rows->num_rows() == 0 || stream_.has_own_output();
      if (rows && rows->num_rows() > 0) batches.push_back(rows);
    }
    Task task = task_of(step_of(batches));
    task.flushes = flushes;
    return task;
  }

  void write(const BatchPtr& rows) override {
    generator_->yield(counts_only_ ? counted_rows(rows->num_rows()) : rows);
  }
  void pause() override { generator_->yield(counted_rows(0)); }

  StreamRun stream_;
  bool explains_as_dot_;
  bool counts_only_ = false;
  bool ended_ = false;
  std::optional<Generator> generator_;
};

bool can_follow_tombstones(const StreamOptions& options, int side) {
  if ((side == 0 ? options.left_as : options.right_as) == As::stream) return true;
  if (side == 1 && options.right_as == As::versioned && options.time &&
      options.time->right != "_time")
    return false;
  std::vector<std::string> key = side == 0 ? options.left_key : options.right_key;
  if (key.empty())
    std::ranges::transform(options.on, std::back_inserter(key),
                           side == 0 ? &ColumnPair::left : &ColumnPair::right);
  return std::ranges::all_of(
      key, [](const std::string& name) { return name == "_key" || name == "_partition"; });
}

}  // namespace

std::shared_ptr<Partitions> open_partitions(const StreamInput& input, const SchemaPtr& known,
                                            bool follows_tombstones, const Context& context) {
  const auto* topic = std::get_if<Topic>(&input);
  if (!topic) return replayed(std::get<Input>(input));
  const Notice notice = context.notice ? context.notice : [](const std::string&) {};
  return topic_partitions(*topic, {known, notice, context.stop, follows_tombstones});
}

std::shared_ptr<Rows> stream_rows(const StreamQuery& query, const Delivery& delivery,
                                  const Context& context, bool explains_as_dot) {
  if (context.device == Device::gpu)
    throw Error(ErrorKind::wrong_call,
                "stream joins run on the CPU. Leave out " + option("device", "gpu"));
  ExecutionContext planning(context, query.limits);
  // The stream keeps to `limit` itself, so that it can finish its other outputs.
  return std::make_shared<Result>(
      std::make_unique<StreamOperator>(query, delivery, explains_as_dot, planning), context,
      query.limits, RowBounds{.max_rows = query.join.options.max_rows});
}

StreamQuery one_join(const StreamInput& left, const StreamInput& right,
                     const StreamOptions& options, const Context& context) {
  StreamQuery query{{{}, options}};
  for (const int side : {0, 1}) {
    query.join.inputs[side].open = [=, input = side == 0 ? left : right](const SchemaPtr& known) {
      return open_partitions(input, known, can_follow_tombstones(options, side), context);
    };
  }
  return query;
}

}  // namespace tenon::detail

std::shared_ptr<tenon::Rows> tenon::stream(const StreamInput& left, const StreamInput& right,
                                           const StreamOptions& options, const Context& context) {
  return detail::stream_rows(detail::one_join(left, right, options, context), {}, context);
}

tenon::Stats tenon::stream_to(const StreamInput& left, const StreamInput& right,
                              const StreamOptions& options, const Delivery& delivery,
                              const Context& context) {
  if (delivery.output.index() == 0 && std::get<0>(delivery.output).empty())
    throw Error(ErrorKind::wrong_call, "a delivery needs an output");
  const auto rows =
      detail::stream_rows(detail::one_join(left, right, options, context), delivery, context);
  rows->count();
  return rows->stats();
}
