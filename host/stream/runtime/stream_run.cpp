#include "host/stream/runtime/stream_run.hpp"

#include <random>
#include <thread>

#include "host/column/text.hpp"

namespace tenon::detail {
namespace {

std::string records_counted(std::uint64_t count, const std::string& kind) {
  return std::to_string(count) + ' ' + kind + (count == 1 ? " record was " : " records were ");
}

class Ticker {
 public:
  explicit Ticker(std::chrono::milliseconds period) : period_(period) {}

  bool is_due() const { return std::chrono::steady_clock::now() - last_ >= period_; }
  void restart() { last_ = std::chrono::steady_clock::now(); }

 private:
  std::chrono::duration<double> period_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace

StreamRun::StreamRun(StreamQuery query, Delivery delivery, ExecutionContext& planning)
    : delivery_(std::move(delivery)),
      drops_late_(query.join.options.drop_late),
      limit_(query.join.options.limit),
      post_join_(std::move(query.post_join)) {
  const auto* topic = std::get_if<Topic>(&delivery_.output);
  if (topic) parts_of(*topic);  // refuses it
  if (!delivery_.checkpoint.empty()) {
    require_call(has_own_output(), option("checkpoint") + " needs " + option("output") +
                                       ", with a folder or a topic");
    require_call(!query.join.options.limit,
                 option("checkpoint") + " does not go with " + option("limit"));
    require_saveable(query.join.options);
    if (exists(delivery_.checkpoint)) folder_.emplace(delivery_.checkpoint);
    if (folder_ && exists(folder_->current())) saved_.emplace(folder_->current());
  }
  require_call(!drops_late_ || delivery_.late.empty(),
               "give " + option("late") + " or " + option("drop_late") + ", not both");
  route_late_records(query.join);
  joins_.emplace(query.join, saved_ ? saved_->bookmark.schemas : std::vector<SchemaPtr>{},
                 topic != nullptr, planning);
  for (const JoinTree::Leaf& leaf : joins_->inputs()) {
    const Side& input = leaf.plan().input;
    require_call(delivery_.checkpoint.empty() || is_topic(input.source->name()) ||
                     input.source->extent({}).whole,
                 option("checkpoint") + " needs inputs that can be read again, and " +
                     input.label() + " is piped");
  }
  if (saved_) saved_->require_same(identity());
}

// In a query, the options for late records may be meant for another join, or for its windows.
void StreamRun::route_late_records(JoinQuery& query) {
  StreamOptions& options = query.options;
  const bool takes_them = !post_join_ || options.before || options.right_as == As::versioned;
  options.drop_late = takes_them && drops_late_;
  if (takes_them && !delivery_.late.empty())
    options.late = [this](const BatchPtr& rows) { write_late(rows); };
  for (const JoinInput& input : query.inputs) {
    if (input.join) route_late_records(*input.join);
  }
}

bool StreamRun::has_own_output() const {
  return delivery_.output.index() == 1 || !std::get<0>(delivery_.output).empty();
}

Outlets StreamRun::outlets() const {
  const auto* topic = std::get_if<Topic>(&delivery_.output);
  Outlets all = {{"output", topic ? topic->address : std::get<0>(delivery_.output).native()},
                 {"late records", delivery_.late},
                 {"dead letters", delivery_.dead_letters},
                 {"checkpoint", delivery_.checkpoint}};
  std::erase_if(all, [](const auto& outlet) { return outlet.second.empty(); });
  return all;
}

// Checkpoints hold this text and are compared by it, so its spelling is fixed.
// A topic is known by its name alone, since its brokers may move.
std::string StreamRun::identity() const {
  const auto name_of_end = [](const std::string& name) {
    return is_topic(name)
               ? "topic " + name.substr(name.rfind('/') + 1)
               : (std::filesystem::path(name) / "").lexically_normal().parent_path().native();
  };
  std::string text;
  for (const auto& join : joins_->joins()) text += join->plan->identity();
  if (post_join_) text += post_join_->identity();
  for (const JoinTree::Leaf& leaf : joins_->inputs()) {
    const Source& source = *leaf.plan().input.source;
    text += leaf.plan().input.role + " input " + name_of_end(source.name());
    text +=
        is_topic(source.name()) ? "\n" : ", " + std::to_string(source.extent({}).rows) + " rows\n";
  }
  return text + "output " + name_of_end(outlets().front().second) + '\n';
}

/// The columns of all that can find a row late.
SchemaPtr StreamRun::late_schema() const {
  arrow::SchemaBuilder all(arrow::SchemaBuilder::CONFLICT_IGNORE);
  for (const auto& join : joins_->joins()) {
    if (join->plan->late_layout) check(all.AddSchema(join->plan->late_layout->schema()));
  }
  if (post_join_ && post_join_->late_schema()) check(all.AddSchema(post_join_->late_schema()));
  return unwrap(all.Finish());
}

std::vector<RowSink*> StreamRun::sinks() const {
  std::vector<RowSink*> all = {output_.get(), late_.get(), dead_letters_.get()};
  std::erase(all, nullptr);
  return all;
}

Layout StreamRun::open_sinks() {
  ExecutionContext& exec = context_->exec;
  const auto to_path = [&](const std::filesystem::path& path, const SchemaPtr& schema,
                           const WriteOptions& options) {
    const FileOutput output{path, schema, options, context_->workers, exec.limits().block_bytes};
    return folder_ ? epoch_folder(output, saved_.has_value()) : file_sink(output);
  };
  if (!delivery_.late.empty()) late_ = to_path(delivery_.late, late_schema_ = late_schema(), {});
  if (!delivery_.dead_letters.empty())
    dead_letters_ = to_path(delivery_.dead_letters, dead_letter_schema(), {});
  const auto* topic = std::get_if<Topic>(&delivery_.output);
  if (!topic) {
    if (has_own_output())
      output_ = to_path(std::get<0>(delivery_.output), schema(), delivery_.write);
    return *joins_->last_plan().layout;
  }
  std::optional<Transactions> transactions;
  if (folder_) {
    // With the writer's margin, that is the longest transaction that a broker allows by default.
    constexpr std::chrono::minutes longest(10);
    if (delivery_.checkpoint_every > longest &&
        !topic->settings.contains("transaction.timeout.ms")) {
      delivery_.checkpoint_every = longest;
      exec.profile().note(
          "checkpoints come every 10 minutes, since a broker ends a longer transaction");
    }
    transactions = {"tenon-" + std::to_string(bookmark_.run_id), delivery_.checkpoint_every,
                    exec.spill_area()->folder()};
  }
  const auto [layout, shape] = joins_->last_plan().for_topic();
  output_ = topic_sink(
      *topic, post_join_ ? post_join_->shape(shape) : shape, transactions,
      [&exec](const std::string& note) { exec.profile().note(note); }, exec.workers().stop_token());
  return layout;
}

void StreamRun::resume() {
  if (exists(folder_->next()) && output_->has_committed(bookmark_.epoch + 1)) {
    folder_->advance();
    bookmark_ = saved_.emplace(folder_->current()).bookmark;
  }
  saved_->restore(joins_->processors(), context_->store);
  saved_.reset();
  if (post_join_) post_join_->restore(bookmark_.note);
  for (RowSink* sink : sinks()) sink->publish(bookmark_.epoch);
}

void StreamRun::run(RowSink& watcher, ExecutionContext& exec) {
  exec.profile().name_device("cpu");
  if (!folder_ && !delivery_.checkpoint.empty()) folder_.emplace(delivery_.checkpoint);
  // With a checkpoint a round runs on after a request to stop, so that one can be written.
  context_.emplace(exec, folder_ ? std::stop_token() : exec.workers().stop_token(),
                   delivery_.checkpoint);
  std::random_device random;
  bookmark_ =
      saved_ ? saved_->bookmark : Bookmark{.run_id = std::uint64_t{random()} << 32 | random()};
  const OnRows deliver_here = [&](const BatchPtr& rows) { deliver(rows, watcher); };
  const OnRows through_post_join = [&](const BatchPtr& rows) {
    post_join_->take(rows, deliver_here, [this](const BatchPtr& late) { take_late_rows(late); });
    context_->store.spill_what_is_over();
  };
  joins_->start(open_sinks(), post_join_ ? through_post_join : deliver_here, *context_);
  if (post_join_) post_join_->start(*context_);
  const bool resumes = saved_.has_value();
  if (resumes) resume();
  interleaver_.emplace(
      *joins_, bookmark_.positions, [this](const Fetched& record) { set_aside(record); },
      *context_);
  if (folder_) {
    remove_other_snapshots(folder_->path(), bookmark_.epoch);
    checkpointer_.emplace(*folder_, context_->store, sinks());
  }
  if (!resumes) checkpoint_now();  // fixes the run's id, and where it starts

  try {
    if (limit_.is_reached()) throw LimitReached{};
    follow(watcher);
    joins_->finish();
    if (post_join_) post_join_->finish(deliver_here);
  } catch (const LimitReached&) {  // NOLINT(bugprone-empty-catch): the outputs end as usual
  }
  checkpoint_now();
  for (RowSink* sink : sinks()) sink->finish();
  count_rows(watcher);
  report();
  if (const std::uint64_t late = late_records())
    exec.profile().note(records_counted(late, "late") + (drops_late_ ? "dropped" : "set aside"));
  if (bookmark_.dead_letters > 0)
    exec.profile().note(records_counted(bookmark_.dead_letters, "undecodable") + "set aside");
}

void StreamRun::follow(RowSink& watcher) {
  using namespace std::chrono_literals;
  const bool is_live = std::ranges::any_of(
      joins_->inputs(), [](const JoinTree::Leaf& leaf) { return leaf.records->is_live(); });
  Ticker checkpoints(delivery_.checkpoint_every);
  Ticker reports(delivery_.report_every);
  Ticker pauses(200ms);
  for (bool has_news = false;;) {
    try {
      count_rows(watcher);
      if (is_live && pauses.is_due()) {
        for (RowSink* sink : sinks()) sink->pause();
        watcher.pause();
        pauses.restart();
      }
      context_->exec.workers().throw_if_stopped();
      context_->store.make_room();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::cancelled || error.kind() == ErrorKind::limit)
        checkpoint_now();
      throw;
    }
    const Interleaver::Outcome outcome = step();
    if (outcome == Interleaver::Outcome::ended) return;
    has_news |= outcome == Interleaver::Outcome::worked;
    if (outcome == Interleaver::Outcome::waits) std::this_thread::sleep_for(2ms);
    if (checkpointer_ && checkpointer_->is_idle() && has_news && checkpoints.is_due()) {
      begin_checkpoint();
      checkpoints.restart();
      has_news = false;
    }
    if (reports.is_due()) {
      report();
      reports.restart();
    }
  }
}

// The output's work fills the time in which a round has only one thread busy.
Interleaver::Outcome StreamRun::step() {
  if (!output_ || !interleaver_->is_busy()) return interleaver_->step();
  Interleaver::Outcome outcome{};
  std::array<std::exception_ptr, 2> failures;
  context_->workers.for_each(2, [&](std::size_t i) {
    try {
      if (i == 0) outcome = interleaver_->step();
      if (i == 1) context_->exec.timed("write", 0, [&] { output_->catch_up(); });
    } catch (...) {
      failures[i] = std::current_exception();  // or reaching a limit could hide a failed write
    }
  });
  if (failures[0] || failures[1]) std::rethrow_exception(failures[failures[1] ? 1 : 0]);
  return outcome;
}

void StreamRun::deliver(const BatchPtr& rows, RowSink& watcher) {
  context_->workers.throw_if_stopped();
  if (const BatchPtr kept = limit_.admit(rows, context_->exec)) {
    if (output_) context_->exec.timed("write", kept->num_rows(), [&] { output_->write(kept); });
    output_ ? void(uncounted_rows_ += kept->num_rows()) : watcher.write(kept);
  }
  if (limit_.is_reached()) throw LimitReached{};
}

// The watcher may end the run. Between rounds, that can still leave a checkpoint.
void StreamRun::count_rows(RowSink& watcher) {
  if (uncounted_rows_ > 0) watcher.write(counted_rows(std::exchange(uncounted_rows_, 0)));
}

void StreamRun::write_late(const BatchPtr& rows) {
  arrow::ArrayVector columns;
  for (const auto& field : late_schema_->fields()) {
    const ArrayPtr own = rows->GetColumnByName(field->name());
    columns.push_back(own ? own : unwrap(arrow::MakeArrayOfNull(field->type(), rows->num_rows())));
  }
  late_->write(arrow::RecordBatch::Make(late_schema_, rows->num_rows(), std::move(columns)));
}

void StreamRun::take_late_rows(const BatchPtr& rows) {
  joins_->processors().back()->tally.late += rows->num_rows();
  if (late_) return write_late(rows);
  if (drops_late_) return;
  throw late_error("a row", describe_row(rows->schema()->fields(), rows->columns(), 0));
}

void StreamRun::set_aside(const Fetched& record) {
  if (!dead_letters_)
    throw Error(ErrorKind::bad_data, "cannot decode " + record.complaint + advice("") +
                                         option("dead_letters") +
                                         " keeps such records, and goes on");
  dead_letters_->write(record.rows);
  ++bookmark_.dead_letters;
}

std::uint64_t StreamRun::late_records() const {
  std::uint64_t late = 0;
  for (const Processor* join : joins_->processors()) late += join->tally.late;
  return late;
}

void StreamRun::report() {
  if (!delivery_.report) return;
  const StateStore& store = context_->store;
  StreamReport report{.state_memory_bytes = static_cast<std::uint64_t>(store.bytes_in_memory()),
                      .state_disk_bytes = static_cast<std::uint64_t>(store.bytes_on_disk()),
                      .late_records = late_records(),
                      .dead_letters = bookmark_.dead_letters};
  interleaver_->report(report);
  delivery_.report(report);
}

void StreamRun::begin_checkpoint() {
  const auto timer = context_->exec.time("checkpoint");
  Bookmark next{identity(),
                ++bookmark_.epoch,
                bookmark_.run_id,
                bookmark_.dead_letters,
                post_join_ ? post_join_->save() : "",
                interleaver_->positions()};
  for (const JoinTree::Leaf& leaf : joins_->inputs())
    next.schemas.push_back(leaf.plan().input.source->schema());
  for (const Processor* join : joins_->processors()) next.tallies.push_back(join->tally);
  checkpointer_->begin(std::move(next));
}

void StreamRun::checkpoint_now() {
  if (!checkpointer_) return;
  checkpointer_->complete();
  begin_checkpoint();
  checkpointer_->complete();
}

}  // namespace tenon::detail
