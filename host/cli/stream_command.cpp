#include "host/cli/commands.hpp"
#include "host/cli/stream_options.hpp"
#include "host/cli/two_inputs.hpp"
#include "host/stream/runtime/stream_operator.hpp"

namespace tenon::cli {
namespace {

class StreamCommand {
 public:
  StreamCommand(CLI::App& app, const std::stop_token& stop)
      : call_(app, "stream", "Join streams and tables record by record, from files or Kafka",
              true) {
    call_.command.get_option("LEFT")->description(
        "An input as for join, replayed; or kafka://HOST:PORT/TOPIC");
    add_join_options(call_.command, call_.options);
    kafka_.add_to(call_.command, delivery_, [this, &command = call_.command] {
      command
          .add_option("--left-schema", schema_files_[0],
                      "An .avsc for Avro values, or any input with the JSON values' columns")
          ->type_name("FILE");
      command.add_option("--right-schema", schema_files_[1], "Likewise")->type_name("FILE");
    });
    invocation_.emplace(call_.command, call_.options, stop);
    call_.add_own_reading();
    call_.command.add_flag("--dot", as_dot_, "As --explain, for Graphviz");
    call_.command.footer(
        "Example: tenon stream clicks.parquet sales.parquet --on user --time at --window 30m "
        "--grace 1m");
  }

  CLI::App& command() { return call_.command; }

  void run() {
    if (as_dot_) invocation_->explain_only();
    kafka_.settle(*invocation_, delivery_);
    call_.find_compared_columns();
    invocation_->run([&](const Context& context) {
      const StreamInput left = input(call_.left, schema_files_[0]);
      const StreamInput right = input(call_.right, schema_files_[1]);
      return detail::stream_rows(detail::one_join(left, right, call_.options, context), delivery_,
                                 context, as_dot_);
    });
  }

 private:
  void add_join_options(CLI::App& command, StreamOptions& options) {
    detail::Names<How> kinds = detail::names_of(How{});
    kinds.resize(4);
    add_choice(command, "--how", options.how, kinds, "Which rows to keep (inner)");
    const detail::Names<As> roles = detail::names_of(As{});
    add_choice(command, "--left-as", options.left_as, detail::Names<As>{roles[0], roles[1]},
               "A table has each key's latest record (stream)");
    add_choice(command, "--right-as", options.right_as, roles,
               "Likewise; a versioned one is read as of each left record's time");
    add_names(command, "--left-key", options.left_key, "A table's primary key (the join key)")
        ->type_name("COLUMNS");
    add_names(command, "--right-key", options.right_key, "Likewise")->type_name("COLUMNS");
    command
        .add_option("--delete-column", options.delete_column,
                    "Where true, a record removes its key")
        ->type_name("COLUMN");
    call_.add_time()->required(false);
    call_.add_window();
    add_arrival_options(command, options, delivery_);
  }

  StreamInput input(const InputRequest& request, const std::string& schema_file) {
    if (!detail::is_topic(request.path)) {
      if (!schema_file.empty())
        throw Error(ErrorKind::wrong_call, "--left-schema and --right-schema are for topics");
      return invocation_->inputs().open(request);
    }
    detail::require_call(request.assignments.empty(), request.flag + " is for files");
    return kafka_.topic_at(request.path, schema_file, *invocation_);
  }

  TwoInputs<StreamOptions> call_;
  std::optional<Invocation> invocation_;
  Delivery delivery_;
  KafkaOptions kafka_;
  std::array<std::string, 2> schema_files_;
  bool as_dot_ = false;
};

}  // namespace

void add_stream(CLI::App& app, const std::stop_token& stop) {
  const auto stream = std::make_shared<StreamCommand>(app, stop);
  stream->command().callback([stream] { stream->run(); });
}

}  // namespace tenon::cli
