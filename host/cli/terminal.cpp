#include "host/cli/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "host/base/descriptor.hpp"

namespace tenon::cli {

std::size_t TextColumn::width() const {
  std::size_t widest = 0;
  for (const std::string& cell : cells) widest = std::max(widest, display_width(cell));
  return widest;
}

std::string aligned(const std::vector<TextColumn>& columns) {
  std::vector<std::string> lines(columns.empty() ? 0 : columns.front().cells.size());
  for (const TextColumn& column : columns) {
    const std::size_t width = column.width();
    for (std::size_t row = 0; row < lines.size(); ++row) {
      const std::string& cell = column.cells[row];
      const std::string padding(width - display_width(cell), ' ');
      lines[row].append(column.right_aligned ? padding + cell : cell + padding).append("  ");
    }
  }
  std::string text;
  for (const std::string& line : lines)
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  return text;
}

void print(std::string_view text) {
  detail::with_error_context("cannot write standard output", [&] {
    detail::check(detail::DescriptorWriter(STDOUT_FILENO).Write(text));
  });
}

std::string printable_lines(const std::string& text) {
  std::string shown;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) shown += printable(line) + '\n';
  return shown;
}

}  // namespace tenon::cli
