// Counts, as messages spell them.
#pragma once

#include <cstdint>
#include <string>

namespace tenon::detail {

/// A long double holds the product of two counts of rows.
inline std::string with_commas(long double count) {
  std::string digits = std::to_string(count);
  digits.erase(digits.find_first_not_of("0123456789"));
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3)
    digits.insert(digits.begin() + place, ',');
  return digits;
}

/// "1 row", or "2000 rows".
inline std::string counted(std::uint64_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

inline std::string counted_with_commas(long double count, const std::string& noun) {
  return with_commas(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace tenon::detail
