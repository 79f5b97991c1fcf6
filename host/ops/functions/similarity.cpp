#include "host/ops/functions/similarity.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

namespace tenon::detail::expr {
namespace {

/// Each character's bytes as one number. They are only compared.
std::u32string characters_of(std::string_view text) {
  std::u32string characters;
  for (const unsigned char byte : text) {
    if ((byte & 0xC0) != 0x80 || characters.empty()) characters += U'\0';
    characters.back() = characters.back() << 8 | byte;
  }
  return characters;
}

double jaro_of(const std::u32string& a, const std::u32string& b) {
  const std::size_t reach = std::max<std::size_t>(std::max(a.size(), b.size()) / 2, 1) - 1;
  std::vector<bool> is_taken(b.size());
  std::u32string matched;
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = i - std::min(i, reach); j < std::min(b.size(), i + reach + 1); ++j) {
      if (is_taken[j] || a[i] != b[j]) continue;
      is_taken[j] = true;
      matched += a[i];
      break;
    }
  }
  if (matched.empty()) return 0;
  std::size_t displaced = 0;
  for (std::size_t j = 0, next = 0; j < b.size(); ++j)
    displaced += is_taken[j] && b[j] != matched[next++];
  const auto share = [](std::size_t part, std::size_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const std::size_t common = matched.size();
  return (share(common, a.size()) + share(common, b.size()) +
          share(common - displaced / 2, common)) /
         3;
}

}  // namespace

std::int64_t levenshtein(std::string_view a, std::string_view b) {
  const std::u32string second = characters_of(b);
  std::vector<std::int64_t> costs(second.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char32_t character : characters_of(a)) {
    std::int64_t diagonal = costs[0]++;
    for (std::size_t j = 0; j < second.size(); ++j) {
      const std::int64_t replaced = diagonal + (character != second[j]);
      diagonal = costs[j + 1];
      costs[j + 1] = std::min({replaced, diagonal + 1, costs[j] + 1});
    }
  }
  return costs.back();
}

double jaro(std::string_view a, std::string_view b) {
  return jaro_of(characters_of(a), characters_of(b));
}

// Winkler's rule: above 0.7, each of up to four shared first characters closes a tenth of the gap.
double jaro_winkler(std::string_view a, std::string_view b) {
  const std::u32string first = characters_of(a);
  const std::u32string second = characters_of(b);
  const double plain = jaro_of(first, second);
  const auto shared = std::min(std::ranges::mismatch(first, second).in1 - first.begin(), 4L);
  return plain > 0.7 ? plain + static_cast<double>(shared) * 0.1 * (1 - plain) : plain;
}

}  // namespace tenon::detail::expr
