// Text on a terminal, in lines and columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/base/printable.hpp"

namespace tenon::cli {

using detail::display_width;
using detail::printable;
using detail::shortened;

/// Keeps the ends of lines, and ends the last.
std::string printable_lines(const std::string& text);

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
