// Users' text on a terminal: it stays text, and its width is known.
#pragma once

#include <string>
#include <string_view>

namespace tenon::detail {

/// Escapes control characters other than those `kept`, direction overrides and bytes that are not
/// UTF-8.
std::string printable(std::string_view text, std::string_view kept = "");

/// The columns that printable text takes.
std::size_t display_width(std::string_view text);

/// Printable text, cut with an ellipsis to at most `width` columns.
std::string shortened(std::string_view text, std::size_t width);

}  // namespace tenon::detail
