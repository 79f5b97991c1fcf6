#include "host/stream/runtime/stream_run.hpp"

#include <random>
#include <thread>

#include "host/column/text.hpp"

namespace tenon::detail {
namespace {

std::string records_counted(std::uint64_t count, const std::string& kind) {
  return std::to_string(count) + ' ' + kind + (count == 1 ? " record was " : " records were ");
}

}  // namespace

StreamRun::StreamRun(StreamQuery query, Delivery delivery, ExecutionContext& planning)
    : delivery_(std::move(delivery)),
      post_join_(std::move(query.post_join)),
      drops_late_(query.options.drop_late) {
  StreamOptions& options = query.options;
  if (const auto* topic = std::get_if<Topic>(&delivery_.output)) parts_of(*topic);  // refuses it
  if (!delivery_.checkpoint.empty()) {
    if (!has_own_output())
      throw Error(ErrorKind::wrong_call, option("checkpoint") + " needs " + option("output") +
                                             ", with a folder or a topic");
    if (options.limit || options.function)
      throw Error(ErrorKind::wrong_call, option("checkpoint") + " goes with neither " +
                                             option("limit") + " nor a function");
    if (exists(delivery_.checkpoint)) folder_.emplace(delivery_.checkpoint);
    if (folder_ && exists(folder_->current())) saved_.emplace(folder_->current());
  }
  for (const int i : {0, 1}) inputs_[i] = query.open(i, saved_ ? saved_->schemas[i] : nullptr);
  if (post_join_ && post_join_->late_schema() && !options.before) {
    options.drop_late = false;  // only the post-join stage has windows
  } else if (!delivery_.late.empty()) {
    options.late = [this](const BatchPtr& rows) { late_->write(rows); };
  }
  require_call(!drops_late_ || delivery_.late.empty(),
               "give " + option("late") + " or " + option("drop_late") + ", not both");
  plan_.emplace(inputs_[0]->input(), inputs_[1]->input(),
                std::array{inputs_[0]->ends_in_tombstones(), inputs_[1]->ends_in_tombstones()},
                std::move(options), planning);
  for (const int i : {0, 1}) {
    const Source& source = *plan_->sides[i].input.source;
    if (delivery_.checkpoint.empty() || is_topic(source.name()) || source.extent({}).whole)
      continue;
    throw Error(ErrorKind::wrong_call, option("checkpoint") +
                                           " needs inputs that can be read again, and " +
                                           plan_->sides[i].input.label() + " is piped");
  }
  if (saved_) saved_->require_same(*plan_, ends());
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

// A topic is known by its name alone, since its brokers may move.
std::string StreamRun::ends() const {
  const auto name_of_end = [](const std::string& name) {
    return is_topic(name)
               ? "topic " + name.substr(name.rfind('/') + 1)
               : (std::filesystem::path(name) / "").lexically_normal().parent_path().native();
  };
  std::string text = post_join_ ? post_join_->identity() : "";
  for (const StreamSide& side : plan_->sides) {
    const Source& source = *side.input.source;
    text += side.input.role + " input " + name_of_end(source.name());
    text +=
        is_topic(source.name()) ? "\n" : ", " + std::to_string(source.extent({}).rows) + " rows\n";
  }
  return text + "output " + name_of_end(outlets().front().second) + '\n';
}

std::vector<RowSink*> StreamRun::sinks() const {
  std::vector<RowSink*> all = {output_.get(), late_.get(), dead_letters_.get()};
  std::erase(all, nullptr);
  return all;
}

Layout StreamRun::open_sinks(ExecutionContext& exec) {
  const auto to_path = [&](const std::filesystem::path& path, const SchemaPtr& schema,
                           const WriteOptions& options) {
    return folder_ ? epoch_folder(path, schema, options, saved_.has_value())
                   : file_sink(path, schema, options);
  };
  if (!delivery_.late.empty())
    late_ =
        to_path(delivery_.late,
                plan_->late_layout ? plan_->late_layout->schema() : post_join_->late_schema(), {});
  if (!delivery_.dead_letters.empty())
    dead_letters_ = to_path(delivery_.dead_letters, dead_letter_schema(), {});
  const auto* topic = std::get_if<Topic>(&delivery_.output);
  if (!topic) {
    if (has_own_output())
      output_ = to_path(std::get<0>(delivery_.output), schema(), delivery_.write);
    return *plan_->layout;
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
  const auto [layout, shape] = plan_->for_topic();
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
  saved_->restore(*processor_);
  saved_.reset();
  if (post_join_) post_join_->restore(bookmark_.note);
  for (RowSink* sink : sinks()) sink->publish(bookmark_.epoch);
}

void StreamRun::run(RowSink& watcher, ExecutionContext& exec) {
  exec.profile().name_device("cpu");
  limit_ = RowLimit(plan_->options.limit);
  if (!folder_ && !delivery_.checkpoint.empty()) folder_.emplace(delivery_.checkpoint);
  std::random_device random;
  bookmark_ =
      saved_ ? saved_->bookmark : Bookmark{.run_id = std::uint64_t{random()} << 32 | random()};
  const OnRows deliver_here = [&](const BatchPtr& rows) { deliver(rows, watcher, exec); };
  const OnRows through_post_join = [&](const BatchPtr& rows) {
    post_join_->take(rows, deliver_here, [this](const BatchPtr& late) { take_late(late); });
  };
  processor_ =
      processor_for(*plan_, open_sinks(exec), post_join_ ? through_post_join : deliver_here, exec);
  const bool resumes = saved_.has_value();
  if (resumes) resume();
  interleaver_.emplace(
      std::array{inputs_[0].get(), inputs_[1].get()}, bookmark_.offsets, *processor_,
      [this](const Fetched& record) { set_aside(record); }, exec);
  if (!resumes) checkpoint(exec);  // fixes the run's id, and where it starts

  follow(watcher, exec);
  if (!limit_.is_reached()) processor_->finish();
  if (!limit_.is_reached() && post_join_) post_join_->finish(deliver_here);
  checkpoint(exec);
  for (RowSink* sink : sinks()) sink->finish();
  if (const std::uint64_t late = processor_->tally.late)
    exec.profile().note(records_counted(late, "late") + (drops_late_ ? "dropped" : "set aside"));
  if (bookmark_.dead_letters > 0)
    exec.profile().note(records_counted(bookmark_.dead_letters, "undecodable") + "set aside");
}

void StreamRun::follow(RowSink& watcher, ExecutionContext& exec) {
  using namespace std::chrono_literals;
  auto saved_at = Clock::now();
  auto paused_at = saved_at;
  bool has_news = false;
  while (!limit_.is_reached()) {
    try {
      exec.workers().throw_if_stopped();
      processor_->require_room();
    } catch (const Error&) {
      checkpoint(exec);
      throw;
    }
    const Interleaver::Outcome outcome = interleaver_->step();
    if (outcome == Interleaver::Outcome::ended) return;
    has_news |= outcome == Interleaver::Outcome::worked;
    if (outcome == Interleaver::Outcome::waits) std::this_thread::sleep_for(2ms);
    if (has_news && Clock::now() - saved_at >= delivery_.checkpoint_every) {
      checkpoint(exec);
      saved_at = Clock::now();
      has_news = false;
    }
    if ((inputs_[0]->is_live() || inputs_[1]->is_live()) && Clock::now() - paused_at >= 200ms) {
      for (RowSink* sink : sinks()) sink->pause();
      watcher.pause();
      paused_at = Clock::now();
    }
  }
}

void StreamRun::deliver(const BatchPtr& rows, RowSink& watcher, ExecutionContext& exec) {
  // A step may make any number of rows. With a checkpoint it runs on, so that one can be written.
  if (!folder_) exec.workers().throw_if_stopped();
  const BatchPtr kept = limit_.admit(rows, exec);
  if (!kept) return;
  if (output_) exec.timed("write", kept->num_rows(), [&] { output_->write(kept); });
  watcher.write(kept);
}

void StreamRun::take_late(const BatchPtr& rows) {
  processor_->tally.late += rows->num_rows();
  if (late_ && !plan_->late_layout) return late_->write(rows);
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

void StreamRun::checkpoint(ExecutionContext& exec) {
  if (!folder_) return;
  const auto timer = exec.time("checkpoint");
  const std::uint64_t epoch = ++bookmark_.epoch;
  bookmark_.offsets = interleaver_->offsets();
  if (post_join_) bookmark_.note = post_join_->save();
  for (RowSink* sink : sinks()) sink->seal(epoch);
  save_snapshot(folder_->next(), *processor_, ends(), bookmark_);
  output_->commit(epoch);
  folder_->advance();
  for (RowSink* sink : sinks()) sink->publish(epoch);
}

}  // namespace tenon::detail
