#pragma once

#include "host/cli/arguments.hpp"
#include "host/cli/flags.hpp"
#include "host/cli/invocation.hpp"
#include "host/cli/terminal.hpp"

namespace tenon::cli {

/// A subcommand that joins two inputs. Its callback keeps it alive.
template <class Options>
struct TwoInputs : std::enable_shared_from_this<TwoInputs<Options>> {
  CLI::App& command;
  InputRequest left{"", "--left-read"};
  InputRequest right{"", "--right-read"};
  Options options;
  std::string diagnosis_format;

  static constexpr bool can_diagnose =
      requires { diagnose(std::declval<Input>(), std::declval<Input>(), std::declval<Options>()); };

  TwoInputs(CLI::App& app, const std::string& name, const std::string& help, bool needs_key,
            const std::array<const char*, 2>& inputs = {"LEFT", "RIGHT"})
      : command(*app.add_subcommand(name, help)) {
    command.add_option(inputs[0], left.path, input_help)->required()->type_name("");
    command.add_option(inputs[1], right.path, "Likewise")->required()->type_name("");
    add_names(command, "--on", options.on,
              "Key columns, comma-separated; a=b is the left's a and the right's b")
        ->required(needs_key)
        ->type_name("KEYS");
  }

  CLI::Option* add_time() {
    const auto set = [this](const std::string& given) {
      const auto names = parse_names("--time", given);
      if (names.size() != 1)
        throw Error(ErrorKind::wrong_call, "--time takes one column, or left=right");
      options.time = ColumnPair(names[0].first, names[0].second);
    };
    return command
        .add_option_function<std::string>("--time", set, "The time column; a=b as for --on")
        ->required()
        ->type_name("T");
  }

  void add_window() {
    auto* before = add_distance(command, "--before", options.before,
                                "How far before the left time a right one may be");
    auto* after = add_distance(command, "--after", options.after,
                               "How far after it; a negative one is written --after=-5");
    const auto set_both = [this](const std::string& given) {
      options.before = options.after = parse_distance("--window", given);
    };
    command.add_option_function<std::string>("--window", set_both, "Both, such as 5 or 1h30m")
        ->type_name("D")
        ->excludes(before, after);
  }

  /// What join, asof, band and overlap share.
  void add_pair_options() {
    add_condition(command, options.condition, "price > bid");
    if constexpr (requires { options.agg; }) {
      command
          .add_option(
              "--agg", options.agg,
              "Each left row once, with these over its partners: 'avg(bid) AS mid, count(*) AS n'")
          ->check(has_text())
          ->type_name("SQL");
    }
    command
        .add_option("--indicator", options.indicator, "Add a column that says left, right or both")
        ->check(has_text())
        ->type_name("NAME");
    command
        .add_flag("--diagnose{text}", diagnosis_format,
                  "In place of rows, report on the keys and the result's size; or --diagnose=json")
        ->check(CLI::IsMember({"text", "json"}).description(""));
  }

  /// After the common options, so that they follow those for reading.
  void add_own_reading() {
    for (InputRequest* input : {&left, &right}) {
      command
          .add_option(input->flag, input->assignments,
                      input == &left ? "One of these for the left input alone; may be repeated"
                                     : "Likewise for the right")
          ->allow_extra_args(false)
          ->group("Reading text")
          ->type_name("NAME=VALUE");
    }
  }

  /// Once the options are parsed.
  void find_compared_columns() {
    std::vector<ColumnPair> pairs = options.on;
    if constexpr (requires { options.time; }) {
      if (const std::optional<ColumnPair> time = options.time) pairs.push_back(*time);
    }
    left.compared = right.compared = std::vector<std::string>();
    if constexpr (requires { options.left_span; }) {
      left.compared = options.left_span;
      right.compared = options.right_span;
    }
    for (const ColumnPair& pair : pairs) {
      left.compared->push_back(pair.left);
      right.compared->push_back(pair.right);
    }
    if (left.path == right.path)  // it is opened once
      std::ranges::copy(*right.compared, std::back_inserter(*left.compared));
  }

  /// Adds the common options, and has `call(left, right, options, context)` make the rows.
  template <class Call>
  void finish(const std::string& example, const std::stop_token& stop, Call call) {
    command.footer("Example: tenon " + command.get_name() + " " + example);
    if constexpr (can_diagnose) add_pair_options();
    const auto invocation = std::make_shared<Invocation>(command, options, stop);
    if constexpr (can_diagnose) {
      invocation->suggest_diagnosis();
      command.get_option("--diagnose")->excludes("--explain", "--output", "--count");
    }
    add_own_reading();
    command.callback([self = this->shared_from_this(), invocation, call] {
      self->find_compared_columns();
      const auto rows = [&](const Context& context) -> std::shared_ptr<Rows> {
        const Input left_input = invocation->inputs().open(self->left);
        const Input right_input = invocation->inputs().open(self->right);
        if constexpr (can_diagnose) {
          if (!self->diagnosis_format.empty()) {
            const Diagnosis found = diagnose(left_input, right_input, self->options, context);
            invocation->report(self->diagnosis_format == "json"
                                   ? found.json(as_flag)
                                   : printable_lines(found.text(as_flag)));
            return nullptr;
          }
        }
        return call(left_input, right_input, self->options, context);
      };
      invocation->run(rows, !std::is_same_v<Options, UdjOptions>);
    });
  }
};

}  // namespace tenon::cli
