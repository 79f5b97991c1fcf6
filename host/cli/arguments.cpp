#include "host/cli/arguments.hpp"

namespace tenon::cli {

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
