#include <fstream>

#include "host/cli/commands.hpp"
#include "host/cli/two_inputs.hpp"
#include "host/io/spelling.hpp"
#include "host/stream/calls.hpp"

namespace tenon::cli {
namespace {

using detail::is_topic;

std::string text_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw Error(ErrorKind::io, "cannot read " + path);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

/// A line that is wrong is not shown, as it may hold a secret.
std::map<std::string, std::string> read_settings(const std::string& path) {
  std::map<std::string, std::string> settings;
  std::istringstream lines(text_of_file(path));
  int number = 0;
  for (std::string whole; ++number, std::getline(lines, whole);) {
    const std::string_view line = detail::trimmed(whole, " \t\r");
    if (line.empty() || line.starts_with('#')) continue;
    const std::string name(detail::trimmed(line.substr(0, line.find('='))));
    if (name.size() == line.size() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._") != std::string::npos)
      throw Error(ErrorKind::wrong_call,
                  "line " + std::to_string(number) + " of " + path + " is not NAME=VALUE");
    settings[name] = detail::trimmed(line.substr(line.find('=') + 1));
  }
  return settings;
}

void add_duration(CLI::App& command, const std::string& flag, std::chrono::milliseconds& target,
                  const std::string& help) {
  const auto set = [&target, flag](const std::string& given) {
    const Distance length = parse_distance(flag, given);
    if ((!length.has_unit && length.amount != 0) || length.amount < 0 || length.amount > 1e18)
      throw Error(ErrorKind::wrong_call,
                  flag + " takes a length of time, such as 10s, not " + detail::quote(given));
    target = std::chrono::milliseconds(static_cast<std::int64_t>(length.amount / 1e6));
  };
  command.add_option_function<std::string>(flag, set, help)->type_name("D");
}

class StreamCommand {
 public:
  StreamCommand(CLI::App& app, const std::stop_token& stop)
      : call_(app, "stream", "Join streams and tables record by record, from files or Kafka",
              true) {
    call_.command.get_option("LEFT")->description(
        "An input as for join, replayed; or kafka://HOST:PORT/TOPIC");
    add_join_options(call_.command, call_.options);
    add_kafka_options(call_.command);
    call_.command.option_defaults()->group("Checkpoints");
    call_.command
        .add_option("--checkpoint", delivery_.checkpoint, "Keep one here, and go on from it")
        ->type_name("DIR");
    add_duration(call_.command, "--checkpoint-every", delivery_.checkpoint_every,
                 "How often (10s)");
    call_.command.option_defaults()->group("Options");
    invocation_.emplace(call_.command, call_.options, stop);
    call_.command.add_flag("--dot", as_dot_, "As --explain, for Graphviz");
    call_.command.footer(
        "Example: tenon stream clicks.parquet sales.parquet --on user --time at --window 30m "
        "--grace 1m");
  }

  CLI::App& command() { return call_.command; }

  void run() {
    if (!settings_file_.empty()) topic_.settings = read_settings(settings_file_);
    if (as_dot_) invocation_->explain_only();
    if (const std::string& output = invocation_->output(); is_topic(output)) {
      if (invocation_->take_output().second.format.value_or(Format::jsonl) != Format::jsonl)
        throw Error(ErrorKind::wrong_call, "a topic's rows are JSON. Leave out --format");
      delivery_.output = topic_at(output);
    } else if (output != "-") {
      std::tie(delivery_.output.emplace<0>(), delivery_.write) = invocation_->take_output();
    }
    invocation_->run([&](const Context& context) {
      const StreamInput left = input(call_.left, schema_files_[0]);
      return detail::stream_rows(left, input(call_.right, schema_files_[1]), call_.options,
                                 delivery_, context, as_dot_);
    });
  }

 private:
  void add_join_options(CLI::App& command, StreamOptions& options) {
    detail::Names<How> kinds = detail::names_of(How{});
    kinds.resize(4);
    add_choice(command, "--how", options.how, kinds, "Which rows to keep (inner)");
    const detail::Names<As> roles = {{"stream", As::stream}, {"table", As::table}};
    add_choice(command, "--left-as", options.left_as, roles,
               "A table has each key's latest record (stream)");
    add_choice(command, "--right-as", options.right_as, roles, "Likewise");
    add_names(command, "--left-key", options.left_key, "A table's primary key (the join key)")
        ->type_name("COLUMNS");
    add_names(command, "--right-key", options.right_key, "Likewise")->type_name("COLUMNS");
    command
        .add_option("--delete-column", options.delete_column,
                    "Where true, a record removes its key")
        ->type_name("COLUMN");
    call_.add_time()->required(false);
    call_.add_window();
    add_distance(command, "--grace", options.grace,
                 "How far behind the latest time a record may be (0)");
    command.add_option("--late", delivery_.late, "Keep later records here")->type_name("PATH");
    command.add_flag("--drop-late", options.drop_late, "Count them, and go on");
    add_number(command, "--batch-size", options.batch_rows, std::int64_t{1},
               "Records read at a time; it changes no result");
  }

  void add_kafka_options(CLI::App& command) {
    command.option_defaults()->group("Kafka");
    command
        .add_option("--kafka-settings", settings_file_,
                    "NAME=VALUE lines for librdkafka, such as TLS and SASL")
        ->type_name("FILE");
    command
        .add_option("--left-schema", schema_files_[0],
                    "An .avsc for Avro values, or any input with the JSON values' columns")
        ->type_name("FILE");
    command.add_option("--right-schema", schema_files_[1], "Likewise")->type_name("FILE");
    command.add_flag("--schema-ids", topic_.has_schema_ids,
                     "Avro values start with a schema registry's id");
    add_choice(command, "--start", topic_.from_end,
               detail::Names<bool>{{"beginning", false}, {"end", true}},
               "Where a new run starts (beginning)");
    command.add_flag("--stop-at-end", topic_.stop_at_end, "Read only what the topics hold now");
    add_duration(command, "--idle", topic_.idle,
                 "How long a silent partition holds the others back (1s)");
    add_duration(command, "--patience", topic_.patience, "How long brokers may be away (5m)");
    command
        .add_option("--dead-letters", delivery_.dead_letters,
                    "Keep records that cannot be decoded here")
        ->type_name("PATH");
  }

  Topic topic_at(const std::string& address) const {
    Topic topic = topic_;
    topic.address = address;
    return topic;
  }

  StreamInput input(const std::string& name, const std::string& schema_file) {
    if (!is_topic(name)) {
      if (!schema_file.empty())
        throw Error(ErrorKind::wrong_call, "--left-schema and --right-schema are for topics");
      return invocation_->open(name);
    }
    Topic topic = topic_at(name);
    topic.types = invocation_->read_options().types;
    for (const auto& typed : topic.types) invocation_->know_columns({typed.first});
    if (schema_file.ends_with(".avsc")) {
      topic.avro_schema = text_of_file(schema_file) + '\n';
    } else if (!schema_file.empty()) {
      topic.columns = invocation_->open(schema_file).schema();
    }
    return topic;
  }

  TwoInputs<StreamOptions> call_;
  std::optional<Invocation> invocation_;
  Delivery delivery_;
  Topic topic_;
  std::string settings_file_;
  std::array<std::string, 2> schema_files_;
  bool as_dot_ = false;
};

}  // namespace

void add_stream(CLI::App& app, const std::stop_token& stop) {
  const auto stream = std::make_shared<StreamCommand>(app, stop);
  stream->command().callback([stream] { stream->run(); });
}

}  // namespace tenon::cli
