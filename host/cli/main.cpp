#include <csignal>
#include <iostream>

#include "host/base/common.hpp"
#include "host/cli/commands.hpp"
#include "host/cli/flags.hpp"
#include "host/cli/signals.hpp"
#include "host/cli/terminal.hpp"

namespace tenon::cli {
namespace {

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
    std::string named = "tenon ";
    for (auto level = app.get_subcommands(); !level.empty(); level = level[0]->get_subcommands())
      named += level[0]->get_name() + " ";
    throw Error(ErrorKind::wrong_call, error.what() + (". See " + named + "--help"));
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
