#pragma once

#include <CLI/CLI.hpp>

#include <stop_token>

#include "host/cli/inputs.hpp"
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

  using Call = std::function<std::shared_ptr<Rows>(const Context&)>;

  Inputs& inputs() { return *inputs_; }
  /// Calls the operator, and does with its rows what the options ask. One that `is_repeatable` has
  /// no effect but its rows, and may be called twice.
  void run(const Call& call, bool is_repeatable = false);
  /// For an operator that writes its own rows: the output that was named, which is then left to it.
  std::pair<std::string, WriteOptions> take_output();
  const std::string& output() const { return output_; }
  const ReadOptions& read_options() const { return inputs_->settings; }
  void know_columns(const std::vector<std::string>& names) { inputs_->know_columns(names); }
  const WriteOptions& write_options() const { return write_; }
  bool only_explains() const { return explain_; }
  /// For a call that gives null in place of rows: what to print.
  void report(std::string text) { report_ = std::move(text); }
  /// A join that matches nothing will say so.
  void suggest_diagnosis() { suggests_diagnosis_ = true; }
  void explain_only() { explain_ = true; }

 private:
  struct LibraryOptions {
    std::vector<Selection>& select;
    std::optional<std::uint64_t>& limit;
    std::optional<std::uint64_t>& max_rows;
    bool* nulls_equal = nullptr;
    bool* keys_as_text = nullptr;
    std::string* suffix = nullptr;
    Normalize* normalize = nullptr;
  };

  static LibraryOptions library_options(auto& options) {
    LibraryOptions found{options.select, options.limit, options.max_rows};
    if constexpr (requires { options.nulls_equal; }) found.nulls_equal = &options.nulls_equal;
    if constexpr (requires { options.keys_as_text; }) found.keys_as_text = &options.keys_as_text;
    if constexpr (requires { options.suffix; }) found.suffix = &options.suffix;
    if constexpr (requires { options.normalize; }) found.normalize = &options.normalize;
    return found;
  }

  Invocation(CLI::App& command, LibraryOptions options, std::stop_token stop);

  /// Returns what is left to print.
  std::string deliver(Rows& rows, std::optional<std::uint64_t> shown);

  std::optional<std::uint64_t>& limit_;
  Context context_;
  std::optional<Inputs> inputs_;
  WriteOptions write_;
  std::string output_ = "-";
  bool count_ = false;
  bool explain_ = false;
  std::string stats_;
  bool quiet_ = false;
  bool writes_itself_ = false;
  bool suggests_diagnosis_ = false;
  std::string report_;
};

}  // namespace tenon::cli
