// Users' text on a terminal: it stays text, and lines up.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

/// Escapes control characters, direction overrides and bytes that are not UTF-8.
std::string printable(std::string_view text);
/// Likewise, but it keeps the ends of lines.
std::string printable_lines(const std::string& text);

/// The columns that printable text takes.
std::size_t display_width(std::string_view text);

/// Printable text, cut with an ellipsis to at most `width` columns.
std::string shortened(std::string_view text, std::size_t width);

struct TextColumn {
  std::vector<std::string> cells;  ///< printable
  bool right_aligned = false;

  std::size_t width() const;
};

/// Columns of equal length, side by side.
std::string aligned(const std::vector<TextColumn>& columns);

/// Writes to standard output, and throws if that fails.
void print(std::string_view text);

}  // namespace tenon::cli
