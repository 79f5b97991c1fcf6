#include "host/cli/arguments.hpp"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <map>

namespace tenon::cli {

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

}  // namespace tenon::cli
