#include "host/cli/arguments.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>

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

std::uint64_t parse_bytes(const std::string& flag, const std::string& given) {
  double number = 0;
  const char* const end = given.data() + given.size();
  std::string unit(std::from_chars(given.data(), end, number).ptr, end);
  std::erase(unit, ' ');
  for (char& c : unit) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool named = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (named && number >= 1 && number < 0x1p63) return static_cast<std::uint64_t>(number);
    number *= 1024;
  }
  throw Error(ErrorKind::wrong_call,
              flag + " takes a size such as 512MB or 2GB, not " + detail::quote(given));
}

Distance parse_distance(const std::string& flag, const std::string& given) {
  const std::map<std::string, long double> nanoseconds = {
      {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"h", 3600e9}, {"d", 86400e9}};
  const bool negative = given.starts_with('-');
  const char* const first = given.c_str() + (negative ? 1 : 0);
  long double total = 0;
  for (const char* at = first; std::isdigit(static_cast<unsigned char>(*at)) || *at == '.';) {
    char* end = nullptr;
    const long double number = std::strtold(at, &end);
    if (at == first && *end == 0) return negative ? -number : number;
    const std::string unit(end, std::strspn(end, "dhmnsu"));
    if (!nanoseconds.contains(unit)) break;
    total += number * nanoseconds.at(unit);
    at = end + unit.size();
    if (*at == 0)
      return std::chrono::duration<long double, std::nano>(std::round(negative ? -total : total));
  }
  throw Error(ErrorKind::wrong_call,
              flag + " takes a number, or one with units (ns us ms s m h d) such as 1h30m, not " +
                  detail::quote(given));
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
  const auto set = [&target, flag, form](const CLI::results_t& all) {
    for (const std::string& given : all) {
      const std::size_t split = given.find('=');
      detail::require_call(split != std::string::npos,
                           flag + " takes " + form + ", not " + detail::quote(given));
      target[given.substr(0, split)] = given.substr(split + 1);
    }
    return true;
  };
  app.add_option(flag, set, help + "; may be repeated")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->type_name(form);
}

}  // namespace tenon::cli
