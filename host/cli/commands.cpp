#include "host/cli/commands.hpp"

#include "host/cli/arguments.hpp"
#include "host/cli/invocation.hpp"
#include "host/cli/read_options.hpp"
#include "host/cli/reports.hpp"
#include "host/cli/terminal.hpp"

namespace tenon::cli {
namespace {

/// A subcommand that joins two inputs. Its callback keeps it alive.
template <class Options>
struct TwoInputs : std::enable_shared_from_this<TwoInputs<Options>> {
  CLI::App& command;
  std::string left;
  std::string right;
  Options options;

  TwoInputs(CLI::App& app, const std::string& name, const std::string& help, bool needs_key)
      : command(*app.add_subcommand(name, help)) {
    command.add_option("LEFT", left, input_help)->required()->type_name("");
    command.add_option("RIGHT", right, "Likewise")->required()->type_name("");
    add_names(command, "--on", options.on,
              "Key columns, comma-separated; a=b is the left's a and the right's b")
        ->required(needs_key)
        ->type_name("KEYS");
  }

  void add_time() {
    const auto set = [this](const std::string& given) {
      const auto names = parse_names("--time", given);
      if (names.size() != 1)
        throw Error(ErrorKind::wrong_call, "--time takes one column, or left=right");
      options.time = {names[0].first, names[0].second};
    };
    command.add_option_function<std::string>("--time", set, "The time column; a=b as for --on")
        ->required()
        ->type_name("T");
  }

  /// Adds the common options, and has `call(left, right, options, context)` make the rows.
  template <class Call>
  void finish(const std::string& example, const std::stop_token& stop, Call call) {
    command.footer("Example: tenon " + command.get_name() + " " + example);
    const auto invocation = std::make_shared<Invocation>(command, options, stop);
    command.callback([self = this->shared_from_this(), invocation, call] {
      invocation->run([&](const Context& context) {
        const Input left_input = invocation->open(self->left);
        return call(left_input, invocation->open(self->right), self->options, context);
      });
    });
  }
};

void add_join(CLI::App& app, const std::stop_token& stop) {
  const auto call =
      std::make_shared<TwoInputs<JoinOptions>>(app, "join", "Join two inputs on equal keys", true);
  JoinOptions& options = call->options;
  add_choice(call->command, "--how", options.how, detail::names_of(How{}),
             "Which rows to keep (inner)");
  add_choice(call->command, "--validate", options.validate, detail::names_of(Validate{}),
             "Fail if a side marked 1 holds a key twice");
  call->command.add_flag("--keep-order", options.keep_order, "Left order, then right order");
  call->finish("orders.parquet customers.csv --on customer_id=id --how left -o out.parquet", stop,
               &join);
}

void add_asof(CLI::App& app, const std::stop_token& stop) {
  const auto call = std::make_shared<TwoInputs<AsofOptions>>(
      app, "asof", "Give each left row the right row that is closest in time", false);
  AsofOptions& options = call->options;
  call->add_time();
  add_choice(call->command, "--direction", options.direction, detail::names_of(Direction{}),
             "Where to look (backward)");
  add_distance(call->command, "--tolerance", options.tolerance,
               "The greatest distance, such as 5 or 1h30m");
  call->command.add_flag("--strict", options.strict, "Equal times do not match");
  add_choice(call->command, "--how", options.how,
             detail::Names<How>{{"left", How::left}, {"inner", How::inner}},
             "left (default) keeps rows with no partner");
  call->finish("trades.parquet quotes.parquet --on symbol --time at --tolerance 2s", stop, &asof);
}

void add_band(CLI::App& app, const std::stop_token& stop) {
  const auto call = std::make_shared<TwoInputs<BandOptions>>(
      app, "band", "Join rows whose times are within a window", false);
  BandOptions& options = call->options;
  call->add_time();
  auto* before = add_distance(call->command, "--before", options.before,
                              "How far before the left time a right one may be");
  auto* after = add_distance(call->command, "--after", options.after,
                             "How far after it; a negative one is written --after=-5");
  const auto set_both = [&options](const std::string& given) {
    options.before = options.after = parse_distance("--window", given);
  };
  call->command.add_option_function<std::string>("--window", set_both, "Both, such as 5 or 1h30m")
      ->type_name("D")
      ->excludes(before, after);
  add_choice(call->command, "--how", options.how, detail::names_of(How{}),
             "Which rows to keep (inner)");
  call->command.add_flag("--keep-order", options.keep_order, "Left order, then by right time");
  call->finish("clicks.parquet sales.parquet --on user --time at --before 0s --after 30m", stop,
               &band);
}

void add_udj(CLI::App& app, const std::stop_token& stop) {
  const auto call = std::make_shared<TwoInputs<UdjOptions>>(
      app, "udj", "Call a plugin's function for each key's rows", true);
  const auto function = std::make_shared<std::pair<std::string, std::string>>();
  call->command.add_option("--plugin", function->first, "A shared library")
      ->required()
      ->type_name("LIB");
  call->command.add_option("--function", function->second, "A function that it exports")
      ->required()
      ->type_name("NAME");
  add_names(call->command, "--sort-by", call->options.sort_by, "The order of each group")
      ->type_name("COLUMNS");
  const auto set = [&attributes = call->options.attributes](const CLI::results_t& all) {
    for (const std::string& given : all) {
      const std::size_t split = given.find('=');
      if (split == std::string::npos)
        throw Error(ErrorKind::wrong_call, "--attr takes NAME=VALUE, not " + detail::quote(given));
      attributes[given.substr(0, split)] = given.substr(split + 1);
    }
    return true;
  };
  call->command.add_option("--attr", set, "A setting for the function; may be repeated")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name("NAME=VALUE");
  call->finish(
      "payments.csv log.csv --on user_id --sort-by time --plugin libmine.so --function nearest",
      stop,
      [function](const Input& left, const Input& right, const UdjOptions& options,
                 const Context& context) {
        return udj(left, right, UdjFunction::load(function->first, function->second), options,
                   context);
      });
}

void add_schema(CLI::App& app) {
  const auto path = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("schema", "Show an input's columns and their types");
  command.add_option("INPUT", *path, input_help)->required()->type_name("");
  const auto options = std::make_shared<ReadOptions>();
  add_read_options(command, *options);
  command.callback([path, options] {
    const auto schema = open(*path, *options).schema();
    require_typed_columns(*options, schema->field_names());
    print(describe_schema(*schema));
  });
}

}  // namespace

void add_commands(CLI::App& app, const std::stop_token& stop) {
  add_join(app, stop);
  add_asof(app, stop);
  add_band(app, stop);
  add_udj(app, stop);
  add_pair_commands(app, stop);
  add_schema(app);
  app.add_subcommand("devices", "Show the CPU threads and GPUs that can be used")->callback([] {
    print(describe_devices(devices()));
  });
}

}  // namespace tenon::cli
