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
      : Invocation(command, library_options(options), std::move(stop)) {}

  /// Opens a path once, however often it is named.
  Input open(const std::string& path,
             Input (*opener)(const std::filesystem::path&, const ReadOptions&) = tenon::open);
  /// Calls the operator, and does with its rows what the options ask.
  void run(const std::function<std::shared_ptr<Rows>(const Context&)>& call);
  /// For an operator that writes its own rows: the output that was named, which is then left to it.
  std::pair<std::string, WriteOptions> take_output();
  const std::string& output() const { return output_; }
  const ReadOptions& read_options() const { return read_; }
  /// Columns that --type may name, of an input that `open` did not open.
  void know_columns(const std::vector<std::string>& names) {
    std::ranges::copy(names, std::back_inserter(columns_));
  }
  const WriteOptions& write_options() const { return write_; }
  bool only_explains() const { return explain_; }
  void explain_only() { explain_ = true; }

 private:
  struct LibraryOptions {
    std::vector<Selection>& select;
    std::optional<std::uint64_t>& limit;
    std::optional<std::uint64_t>& max_rows;
    bool* nulls_equal = nullptr;
    bool* keys_as_text = nullptr;
    std::string* suffix = nullptr;
  };

  static LibraryOptions library_options(auto& options) {
    LibraryOptions found{options.select, options.limit, options.max_rows};
    if constexpr (requires { options.nulls_equal; }) {
      found.nulls_equal = &options.nulls_equal;
      found.keys_as_text = &options.keys_as_text;
    }
    if constexpr (requires { options.suffix; }) found.suffix = &options.suffix;
    return found;
  }

  Invocation(CLI::App& command, LibraryOptions options, std::stop_token stop);

  std::optional<std::uint64_t>& limit_;
  Context context_;
  ReadOptions read_;
  WriteOptions write_;
  std::string output_ = "-";
  bool count_ = false;
  bool explain_ = false;
  std::string stats_;
  bool quiet_ = false;
  bool writes_itself_ = false;
  std::vector<std::string> columns_;
  std::map<std::string, Input> inputs_;
};

}  // namespace tenon::cli
