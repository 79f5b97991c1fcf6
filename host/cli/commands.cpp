#include "host/cli/commands.hpp"

#include "host/cli/arguments.hpp"
#include "host/cli/invocation.hpp"
#include "host/cli/reports.hpp"
#include "host/cli/terminal.hpp"

namespace tenon::cli {
namespace {

constexpr const char* input_help =
    "A Parquet, CSV, TSV, JSON Lines or Arrow file; - is standard input";

void add_join(CLI::App& app, const std::stop_token& stop) {
  struct Call {
    std::string left;
    std::string right;
    JoinOptions options;
  };
  const auto call = std::make_shared<Call>();
  JoinOptions& options = call->options;
  CLI::App& command = *app.add_subcommand("join", "Join two inputs on equal keys");
  command.add_option("LEFT", call->left, input_help)->required()->type_name("");
  command.add_option("RIGHT", call->right, "Likewise")->required()->type_name("");
  add_names(command, "--on", options.on,
            "Key columns, comma-separated; a=b is the left's a and the right's b")
      ->required()
      ->type_name("KEYS");
  add_choice(command, "--how", options.how, detail::names_of(How{}), "Which rows to keep (inner)");
  add_choice(command, "--validate", options.validate, detail::names_of(Validate{}),
             "Fail if a side marked 1 holds a key twice");
  command.add_flag("--keep-order", options.keep_order, "Left order, then right order");
  command.add_flag("--keys-as-text", options.keys_as_text,
                   "Compare the keys' text, whatever their types");
  command.footer(
      "Example: tenon join orders.parquet customers.csv --on customer_id=id --how left -o "
      "out.parquet");

  const auto invocation = std::make_shared<Invocation>(command, options, stop);
  command.callback([call, invocation] {
    invocation->run([&](const Context& context) {
      const Input left = invocation->open(call->left);
      return join(left, invocation->open(call->right), call->options, context);
    });
  });
}

void add_schema(CLI::App& app) {
  const auto path = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("schema", "Show an input's columns and their types");
  command.add_option("INPUT", *path, input_help)->required()->type_name("");
  command.callback([path] { print(describe_schema(*open(*path).schema())); });
}

}  // namespace

void add_commands(CLI::App& app, const std::stop_token& stop) {
  add_join(app, stop);
  add_schema(app);
  app.add_subcommand("devices", "Show the CPU threads and GPUs that can be used")->callback([] {
    print(describe_devices(devices()));
  });
}

}  // namespace tenon::cli
