#include "host/cli/commands.hpp"

#include "host/cli/arguments.hpp"
#include "host/cli/invocation.hpp"
#include "host/cli/read_options.hpp"
#include "host/cli/reports.hpp"
#include "host/cli/terminal.hpp"
#include "host/cli/two_inputs.hpp"

namespace tenon::cli {
namespace {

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
  add_number(call->command, "--k", options.k, 1U,
             "Give each left row its N closest, with their rank");
  const auto set_offsets = [&options](const std::string& given) {
    for (const auto& [offset, other] : parse_names("--offsets", given))
      options.offsets.push_back(parse_distance("--offsets", offset));
  };
  call->command
      .add_option_function<std::string>(
          "--offsets", set_offsets,
          "Match each left row at its time plus each of these: --offsets=-1s,0s,5s")
      ->type_name("D,D");
  call->finish("trades.parquet quotes.parquet --on symbol --time at --tolerance 2s", stop, &asof);
}

void add_band(CLI::App& app, const std::stop_token& stop) {
  const auto call = std::make_shared<TwoInputs<BandOptions>>(
      app, "band", "Join rows whose times are within a window", false);
  BandOptions& options = call->options;
  call->add_time();
  call->add_window();
  add_choice(call->command, "--how", options.how, detail::names_of(How{}),
             "Which rows to keep (inner)");
  call->command.add_flag("--keep-order", options.keep_order, "Left order, then by right time");
  call->finish("clicks.parquet sales.parquet --on user --time at --before 0s --after 30m", stop,
               &band);
}

void add_overlap(CLI::App& app, const std::stop_token& stop) {
  const auto call = std::make_shared<TwoInputs<OverlapOptions>>(
      app, "overlap", "Join rows whose spans share a point", false);
  OverlapOptions& options = call->options;
  auto* left = add_names(call->command, "--left-span", options.left_span,
                         "A start and an end, or one column for a point")
                   ->type_name("COLUMNS");
  auto* right = add_names(call->command, "--right-span", options.right_span, "Likewise")
                    ->type_name("COLUMNS");
  const auto set_both = [&options](const std::string& given) {
    for (const auto& [left_name, right_name] : parse_names("--span", given)) {
      options.left_span.push_back(left_name);
      options.right_span.push_back(right_name);
    }
  };
  call->command
      .add_option_function<std::string>("--span", set_both,
                                        "Of both sides; a null start or end is unbounded")
      ->type_name("START,END")
      ->excludes(left, right);
  call->command.add_flag("--closed", options.closed, "A span holds its end too");
  add_choice(call->command, "--how", options.how, detail::names_of(How{}),
             "Which rows to keep (inner)");
  call->command.add_flag("--keep-order", options.keep_order, "Left order, then by right start");
  call->finish("peaks.bed genes.bed --on chrom --span start,end -o hits.parquet", stop, &overlap);
}

void add_diff(CLI::App& app, const std::stop_token& stop) {
  std::make_shared<TwoInputs<DiffOptions>>(app, "diff",
                                           "Show the rows that were added, removed or changed",
                                           true, std::array{"OLD", "NEW"})
      ->finish("monday.csv tuesday.csv --on id", stop, &diff);
}

void add_udj(CLI::App& app, const std::stop_token& stop) {
  const auto call = std::make_shared<TwoInputs<UdjOptions>>(
      app, "udj", "Call a plugin's function for each key's rows", true);
  const auto plugin = std::make_shared<PluginOptions>();
  plugin->add_to(call->command, true);
  add_names(call->command, "--sort-by", call->options.sort_by, "The order of each group")
      ->type_name("COLUMNS");
  add_assignments(call->command, "--attr", call->options.attributes, "NAME=VALUE",
                  "A setting for the function");
  call->finish(
      "payments.csv log.csv --on user_id --sort-by time --plugin libmine.so --function nearest",
      stop,
      [plugin](const Input& left, const Input& right, const UdjOptions& options,
               const Context& context) {
        return udj(left, right, UdjFunction::load(plugin->library, plugin->function), options,
                   context);
      });
}

void add_schema(CLI::App& app) {
  const auto path = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("schema", "Show an input's columns and their types");
  command.add_option("INPUT", *path, input_help)->required()->type_name("");
  command.callback([path, inputs = std::make_shared<Inputs>(command)] {
    const auto schema = inputs->open({*path}).schema();
    inputs->finish_opening();
    print(describe_schema(*schema));
  });
}

}  // namespace

void add_commands(CLI::App& app, std::string_view first_argument, const std::stop_token& stop) {
  static constexpr auto adders = std::to_array<std::pair<std::string_view, decltype(&add_join)>>({
      {"join", add_join},
      {"asof", add_asof},
      {"band", add_band},
      {"overlap", add_overlap},
      {"diff", add_diff},
      {"udj", add_udj},
      {"graph", add_pair_commands},
      {"stream", add_stream},
      {"sql", add_sql},
  });
  // To describe every command's options takes a few milliseconds.
  for (const auto& [name, add] : adders)
    if (name == first_argument) return add(app, stop);
  for (const auto& [name, add] : adders) add(app, stop);
  add_schema(app);
  add_generate(app);
  app.add_subcommand("devices", "Show the CPU threads and GPUs that can be used")->callback([] {
    print(describe_devices(devices()));
  });
}

}  // namespace tenon::cli
