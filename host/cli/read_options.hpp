#pragma once

#include <CLI/CLI.hpp>

#include "tenon/files.hpp"

namespace tenon::cli {

/// Adds the options that say how text is read, and has notices go to standard error.
void add_read_options(CLI::App& command, ReadOptions& options);

/// Refuses a `--type` for a column that is not among `columns`.
void require_typed_columns(const ReadOptions& options, const std::vector<std::string>& columns);

void print_notice(const std::string& note);

}  // namespace tenon::cli
