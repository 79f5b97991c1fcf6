// How alike two texts are, by their characters.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::detail::expr {

std::int64_t levenshtein(std::string_view a, std::string_view b);
double jaro(std::string_view a, std::string_view b);
double jaro_winkler(std::string_view a, std::string_view b);

}  // namespace tenon::detail::expr
