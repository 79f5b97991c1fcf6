#pragma once

#include <CLI/CLI.hpp>

#include <stop_token>
#include <string_view>

namespace tenon::cli {

/// Adds the subcommands that the call may need. The one that is named runs at the end of parsing.
void add_commands(CLI::App& app, std::string_view first_argument, const std::stop_token& stop);
/// Those of them that pair up one input's rows: cross-group and graph.
void add_pair_commands(CLI::App& app, const std::stop_token& stop);
void add_stream(CLI::App& app, const std::stop_token& stop);
void add_sql(CLI::App& app, const std::stop_token& stop);
void add_generate(CLI::App& app);

}  // namespace tenon::cli
