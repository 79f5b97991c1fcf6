// The kinds of argument that the subcommands share.
#pragma once

#include <CLI/CLI.hpp>

#include <charconv>
#include <string>
#include <vector>

#include "host/base/common.hpp"
#include "host/ops/common/option_names.hpp"
#include "host/ops/common/quantities.hpp"

namespace tenon::cli {

inline constexpr const char* input_help =
    "Parquet, CSV, JSON Lines, Arrow or Avro: a file, folder, glob, s3:// or gs://; - is stdin";

/// An option that takes one of `names`.
template <class Target, class Enum>
CLI::Option* add_choice(CLI::App& app, const std::string& flag, Target& target,
                        const detail::Names<Enum>& names, const std::string& help) {
  const auto set = [&target, flag, names](const std::string& given) {
    target = detail::value_named(names, flag, given);
  };
  return app.add_option_function<std::string>(flag, set, help)
      ->type_name(detail::choices_in(names));
}

/// An option that takes a whole number, in decimal, of at least `least`.
template <class Target, class Number>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Target& target, Number least,
                        const std::string& help) {
  const auto set = [&target, flag, least](const std::string& given) {
    Number number{};
    const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), number);
    if (error != std::errc{} || end != given.data() + given.size() || number < least) {
      throw Error(ErrorKind::wrong_call, flag + " takes a whole number from " +
                                             std::to_string(least) + " up, not " +
                                             detail::quote(given));
    }
    target = number;
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name("N");
}

CLI::Option* add_real(CLI::App& app, const std::string& flag, std::optional<double>& target,
                      const std::string& help);

/// Refuses an empty value, which is most often a shell variable that was never set.
inline CLI::Validator has_text() {
  return {[](const std::string& given) { return given.empty() ? "it is empty" : ""; }, ""};
}

inline void add_condition(CLI::App& app, std::string& target, const std::string& example) {
  app.add_option("--where", target, "A pair must also meet this: '" + example + "'")
      ->check(has_text())
      ->type_name("SQL");
}

/// --plugin and --function.
struct PluginOptions {
  std::string library;
  std::string function;

  void add_to(CLI::App& app, bool are_required) {
    auto* path = app.add_option("--plugin", library, "A shared library")
                     ->required(are_required)
                     ->type_name("LIB");
    auto* name = app.add_option("--function", function, "A function that it exports")
                     ->required(are_required)
                     ->type_name("NAME");
    if (!are_required) path->needs(name->needs(path));
  }
};

using detail::parse_bytes;
using detail::parse_distance;

inline CLI::Option* add_distance(CLI::App& app, const std::string& flag,
                                 std::optional<Distance>& target, const std::string& help) {
  const auto set = [&target, flag](const std::string& given) {
    target = parse_distance(flag, given);
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name("D");
}

/// Splits "a,b=c" into (a, a) and (b, c). A backslash makes the next character part of a name.
std::vector<std::pair<std::string, std::string>> parse_names(const std::string& flag,
                                                             std::string_view list);

/// An option that takes such a list, and may be repeated.
template <class Pair>
CLI::Option* add_names(CLI::App& app, const std::string& flag, std::vector<Pair>& target,
                       const std::string& help) {
  const auto set = [&target, flag](const CLI::results_t& lists) {
    for (const std::string& list : lists) {
      for (const auto& [first, second] : parse_names(flag, list))
        target.emplace_back(first, second);
    }
    return true;
  };
  return app.add_option(flag, set, help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

/// Likewise, for the columns of a single input.
CLI::Option* add_names(CLI::App& app, const std::string& flag, std::vector<std::string>& target,
                       const std::string& help);

/// An option that takes NAME=VALUE, as `form` spells that, and may be repeated.
void add_assignments(CLI::App& app, const std::string& flag,
                     std::map<std::string, std::string>& target, const std::string& form,
                     const std::string& help);

}  // namespace tenon::cli
