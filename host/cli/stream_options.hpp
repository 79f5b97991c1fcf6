// The options that `stream` and `sql` share: late records, Kafka, checkpoints and reports.
#pragma once

#include "host/cli/arguments.hpp"
#include "host/cli/invocation.hpp"

namespace tenon::cli {

std::string text_of_file(const std::string& path);

void add_arrival_options(CLI::App& command, auto& options, Delivery& delivery) {
  add_distance(command, "--grace", options.grace,
               "How far behind the latest time a record may be (0)");
  command.add_option("--late", delivery.late, "Keep later records here")->type_name("PATH");
  command.add_flag("--drop-late", options.drop_late, "Count them, and go on");
  add_number(command, "--batch-size", options.batch_rows, std::int64_t{1},
             "Records read at a time; it changes no result");
}

class KafkaOptions {
 public:
  /// Adds those of checkpoints and reports too. `add_schemas` adds the command's own way to name
  /// them.
  void add_to(CLI::App& command, Delivery& delivery, const std::function<void()>& add_schemas);

  /// After parsing. Hands -o over to `delivery`.
  void settle(Invocation& invocation, Delivery& delivery);
  /// `schema_file` may be empty.
  Topic topic_at(const std::string& address, const std::string& schema_file,
                 Invocation& invocation) const;

 private:
  Topic topic_;
  std::string settings_file_;
  std::string report_file_;
  const CLI::Option* report_period_ = nullptr;
};

}  // namespace tenon::cli
