#include "host/cli/progress_bar.hpp"

#include <algorithm>
#include <iostream>

#include "host/base/counts.hpp"

namespace tenon::cli {
namespace {

constexpr const char* wipe_line = "\r\x1b[K";

}  // namespace

void ProgressBar::show(const Progress& progress) {
  if (Clock::now() < next_) return;
  next_ = Clock::now() + std::chrono::milliseconds(100);
  std::string line = wipe_line;
  if (progress.rows_to_read > 0) {
    const std::uint64_t percent =
        std::min<std::uint64_t>(100, 100 * progress.rows_read / progress.rows_to_read);
    line.append("[").append(percent / 5, '#').append(20 - percent / 5, ' ').append("] ");
    line.append(std::to_string(percent)).append("% read, ");
  } else {
    line.append(detail::with_commas(progress.rows_read)).append(" rows read, ");
  }
  if (progress.intermediate_rows > 0)
    line.append(detail::with_commas(progress.intermediate_rows)).append(" rows between steps, ");
  std::cerr << line.append(detail::with_commas(progress.result_rows)).append(" result rows");
  drawn_ = true;
}

void ProgressBar::wipe() {
  if (std::exchange(drawn_, false)) std::cerr << wipe_line;
}

}  // namespace tenon::cli
