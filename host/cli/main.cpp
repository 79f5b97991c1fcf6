#include <csignal>
#include <iostream>

#include "host/base/names.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/flags.hpp"
#include "host/cli/signals.hpp"
#include "host/cli/terminal.hpp"

namespace tenon::cli {
namespace {

/// Says what is wrong with the first argument that `command` had no use for.
std::string complain_of(const std::string& argument, const CLI::App& command) {
  std::vector<std::string> names;
  if (argument.starts_with("--")) {
    for (const CLI::Option* option : command.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back(name);
    }
    const std::string name = argument.substr(0, argument.find('='));
    std::string near = detail::suggestion(names, name.substr(2));
    if (!near.empty()) near.insert(near.find('\'') + 1, "--");
    return "there is no option " + detail::quote(name) + '.' + near;
  }
  for (const CLI::App* below : command.get_subcommands(nullptr)) names.push_back(below->get_name());
  if (names.empty() || argument.starts_with('-'))
    return "the argument " + detail::quote(argument) + " was not expected.";
  return "there is no subcommand " + detail::quote(argument) + '.' +
         detail::suggestion(names, argument);
}

void parse_and_run(int argc, char** argv) {
  CLI::App app("Joins tables, on the GPU or the CPU.", "tenon");
  app.set_version_flag("--version", "tenon " TENON_VERSION);
  app.require_subcommand(0, 1);
  add_commands(app, argc > 1 ? argv[1] : "", stop_on_signals());
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    std::string named;
    std::string complaint;
    for (const CLI::App* level = &app; level;) {
      named += level->get_name() + ' ';
      // A mistyped option is also why a required one is missing.
      if (complaint.empty() && level->remaining_size() > 0)
        complaint = complain_of(level->remaining().front(), *level);
      level = level->get_subcommands().empty() ? nullptr : level->get_subcommands()[0];
    }
    if (complaint.empty()) complaint = error.what() + std::string(".");
    throw Error(ErrorKind::wrong_call, complaint + " See " + named + "--help");
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    throw Error(ErrorKind::wrong_call, "name a subcommand");
  }
}

int report(const Error& error) {
  if (error.kind() == ErrorKind::closed_pipe) return 128 + SIGPIPE;
  std::cerr << "tenon: " << printable(error.message().text(as_flag)) << '\n';
  return error.kind() == ErrorKind::wrong_call ? 2 : 1;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  try {
    tenon::cli::parse_and_run(argc, argv);
    return 0;
  } catch (...) {
    tenon::cli::end_if_signalled();
    return tenon::cli::report(tenon::detail::current_error());
  }
}
