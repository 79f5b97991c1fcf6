#pragma once

#include <CLI/CLI.hpp>

#include <map>
#include <stop_token>

#include "tenon/tenon.hpp"

namespace tenon::cli {

/// The options that every operator's subcommand has, and all that happens around its library call:
/// opening the inputs, and showing or writing the result.
class Invocation {
 public:
  /// Adds the common options to `command`. Those that the library takes go into `options`.
  template <class Options>
  Invocation(CLI::App& command, Options& options, std::stop_token stop)
      : Invocation(command,
                   {options.nulls_equal, options.keys_as_text, suffix_of(options), options.select,
                    options.limit, options.max_rows},
                   std::move(stop)) {}

  /// Opens a path once, however often it is named.
  Input open(const std::string& path);
  /// Calls the operator, and does with its rows what the options ask.
  void run(const std::function<std::shared_ptr<Rows>(const Context&)>& call);

 private:
  struct LibraryOptions {
    bool& nulls_equal;
    bool& keys_as_text;
    std::string* suffix;
    std::vector<Selection>& select;
    std::optional<std::uint64_t>& limit;
    std::optional<std::uint64_t>& max_rows;
  };

  static std::string* suffix_of(auto& options) { return &options.suffix; }
  static std::string* suffix_of(UdjOptions& /*options*/) { return nullptr; }

  Invocation(CLI::App& command, LibraryOptions options, std::stop_token stop);

  std::optional<std::uint64_t>& limit_;
  Context context_;
  ReadOptions read_;
  WriteOptions write_;
  std::string output_ = "-";
  bool count_ = false;
  bool explain_ = false;
  bool stats_ = false;
  bool quiet_ = false;
  std::map<std::string, Input> inputs_;
};

}  // namespace tenon::cli
