#include "host/cli/stream_options.hpp"

#include <fstream>

#include "host/cli/stream_reports.hpp"
#include "host/io/common/streaming.hpp"
#include "host/io/text/spelling.hpp"

namespace tenon::cli {
namespace {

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

CLI::Option* add_duration(CLI::App& command, const std::string& flag,
                          std::chrono::milliseconds& target, const std::string& help) {
  const auto set = [&target, flag](const std::string& given) {
    const Distance length = parse_distance(flag, given);
    if ((!length.has_unit && length.amount != 0) || length.amount < 0 || length.amount > 1e18)
      throw Error(ErrorKind::wrong_call,
                  flag + " takes a length of time, such as 10s, not " + detail::quote(given));
    target = std::chrono::milliseconds(static_cast<std::int64_t>(length.amount / 1e6));
  };
  return command.add_option_function<std::string>(flag, set, help)->type_name("D");
}

}  // namespace

std::string text_of_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path))
    throw Error(ErrorKind::io, "cannot read " + path);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

void KafkaOptions::add_to(CLI::App& command, Delivery& delivery,
                          const std::function<void()>& add_schemas) {
  command.option_defaults()->group("Kafka");
  command
      .add_option("--kafka-settings", settings_file_,
                  "NAME=VALUE lines for librdkafka, such as TLS and SASL")
      ->type_name("FILE");
  add_schemas();
  command.add_flag("--schema-ids", topic_.has_schema_ids,
                   "Avro values start with a schema registry's id");
  command
      .add_option("--schema-registry", topic_.schema_registry,
                  "Read Avro keys and values with the schemas that their ids name")
      ->type_name("URL");
  add_choice(command, "--start", topic_.from_end,
             detail::Names<bool>{{"beginning", false}, {"end", true}},
             "Where a new run starts (beginning)");
  command.add_flag("--stop-at-end", topic_.stop_at_end, "Read only what the topics hold now");
  add_duration(command, "--idle", topic_.idle,
               "How long a silent partition holds the others back (1s)");
  add_duration(command, "--patience", topic_.patience, "How long brokers may be away (5m)");
  command
      .add_option("--dead-letters", delivery.dead_letters,
                  "Keep records that cannot be decoded here")
      ->type_name("PATH");
  command.option_defaults()->group("Checkpoints");
  command.add_option("--checkpoint", delivery.checkpoint, "Keep one here, and go on from it")
      ->type_name("DIR");
  add_duration(command, "--checkpoint-every", delivery.checkpoint_every, "How often (10s)");
  command.option_defaults()->group("Reports");
  report_period_ = add_duration(command, "--report-every", delivery.report_every,
                                "Tell of lag, stream time, state and late records so often (10s)");
  command.add_option("--report", report_file_, "Add that here as JSON lines, and not to stderr")
      ->type_name("FILE");
  command.option_defaults()->group("Options");
}

void KafkaOptions::settle(Invocation& invocation, Delivery& delivery) {
  if (!settings_file_.empty()) topic_.settings = read_settings(settings_file_);
  if ((report_period_->count() > 0 || !report_file_.empty()) && !invocation.only_explains())
    delivery.report = stream_reporter(report_file_);
  if (const std::string& output = invocation.output(); detail::is_topic(output)) {
    if (invocation.take_output().second.format.value_or(Format::jsonl) != Format::jsonl)
      throw Error(ErrorKind::wrong_call, "a topic's rows are JSON. Leave out --format");
    delivery.output = topic_at(output, {}, invocation);
  } else if (output != "-") {
    std::tie(delivery.output.emplace<0>(), delivery.write) = invocation.take_output();
  }
}

Topic KafkaOptions::topic_at(const std::string& address, const std::string& schema_file,
                             Invocation& invocation) const {
  Topic topic = topic_;
  topic.address = address;
  topic.types = invocation.read_options().types;
  for (const auto& typed : topic.types) {
    if (!address.empty()) invocation.know_columns({typed.first});
  }
  if (schema_file.ends_with(".avsc")) {
    topic.avro_schema = text_of_file(schema_file) + '\n';
  } else if (!schema_file.empty()) {
    topic.columns = invocation.inputs()
                        .open({.path = schema_file, .compared = std::vector<std::string>()})
                        .schema();
  }
  return topic;
}

}  // namespace tenon::cli
