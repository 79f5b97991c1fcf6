#include "host/cli/arguments.hpp"

namespace tenon::cli {

// CLI11 reads through a long double, and rounding twice can miss a bound that was printed in full.
CLI::Option* add_real(CLI::App& app, const std::string& flag, std::optional<double>& target,
                      const std::string& help) {
  const auto set = [&target, flag](const std::string& given) {
    const auto [end, error] =
        std::from_chars(given.data(), given.data() + given.size(), target.emplace());
    if (error != std::errc{} || end != given.data() + given.size())
      throw Error(ErrorKind::wrong_call, flag + " takes a number, not " + detail::quote(given));
  };
  return app.add_option_function<std::string>(flag, set, help)->type_name("X");
}

std::vector<std::pair<std::string, std::string>> parse_names(const std::string& flag,
                                                             std::string_view list) {
  std::vector<std::vector<std::string>> items{{""}};
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == ',') {
      items.push_back({""});
    } else if (list[at] == '=') {
      items.back().emplace_back();
    } else {
      if (list[at] == '\\' && at + 1 < list.size()) ++at;
      items.back().back() += list[at];
    }
  }
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const auto& names : items) {
    if (names.size() > 2 || names.front().empty() || names.back().empty()) {
      throw Error(ErrorKind::wrong_call,
                  flag + " takes names such as a,b=c, not " + detail::quote(list));
    }
    pairs.emplace_back(names.front(), names.back());
  }
  return pairs;
}

CLI::Option* add_names(CLI::App& app, const std::string& flag, std::vector<std::string>& target,
                       const std::string& help) {
  const auto set = [&target, flag](const CLI::results_t& lists) {
    for (const std::string& list : lists) {
      for (const auto& [first, second] : parse_names(flag, list)) {
        if (first != second)
          throw Error(ErrorKind::wrong_call, flag + " takes no a=b here: there is one input");
        target.push_back(first);
      }
    }
    return true;
  };
  return app.add_option(flag, set, help)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_assignments(CLI::App& app, const std::string& flag,
                     std::map<std::string, std::string>& target, const std::string& form,
                     const std::string& help) {
  const auto set = [&target,
                    usage = flag + " takes " + form + ", not "](const CLI::results_t& all) {
    for (const std::string& given : all) {
      const std::size_t split = given.find('=');
      detail::require_call(split != std::string::npos, usage + detail::quote(given));
      target[given.substr(0, split)] = given.substr(split + 1);
    }
    return true;
  };
  app.add_option(flag, set, help + "; may be repeated")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name(form);
}

}  // namespace tenon::cli
