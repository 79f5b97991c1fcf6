#include "host/base/printable.hpp"

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdio>
#include <cwchar>

namespace tenon::detail {
namespace {

struct Character {
  std::string_view bytes;
  int width;  // negative if it must be escaped
};

/// Calls `visit` on each character of UTF-8 text, whatever the process's locale.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  while (!text.empty()) {
    wchar_t code = 0;
    std::mbstate_t state{};
    const std::size_t length = std::mbrtowc(&code, text.data(), text.size(), &state);
    const bool valid = length >= 1 && length <= text.size();
    const bool redirects = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    const Character character{text.substr(0, valid ? length : 1),
                              valid && !redirects ? wcwidth(code) : -1};
    visit(character);
    text.remove_prefix(character.bytes.size());
  }
  uselocale(before);
}

std::string escaped(char byte) {
  if (byte == '\n') return "\\n";
  if (byte == '\r') return "\\r";
  if (byte == '\t') return "\\t";
  std::array<char, 5> hex{};
  std::snprintf(hex.data(), hex.size(), "\\x%02X", static_cast<unsigned char>(byte));
  return hex.data();
}

}  // namespace

std::string printable(std::string_view text, std::string_view kept) {
  std::string shown;
  for_each_character(text, [&](Character character) {
    if (character.width >= 0 || kept.find(character.bytes) != std::string_view::npos) {
      shown += character.bytes;
    } else {
      for (const char byte : character.bytes) shown += escaped(byte);
    }
  });
  return shown;
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for_each_character(text, [&](Character character) { width += std::max(character.width, 0); });
  return width;
}

std::string shortened(std::string_view text, std::size_t width) {
  if (display_width(text) <= width) return std::string(text);
  std::string kept;
  std::size_t used = 0;
  for_each_character(text, [&](Character character) {
    used += std::max(character.width, 0);
    if (used < width) kept += character.bytes;
  });
  return kept + "…";
}

}  // namespace tenon::detail
