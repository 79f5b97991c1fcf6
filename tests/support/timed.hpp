// Rows with a key and a time, and plain references for the joins on them.
#pragma once

#include <algorithm>

#include "tenon/time.hpp"
#include "tests/support/reference.hpp"

namespace tenon::test {

struct TimedRows {
  Keys keys;
  Keys times;
  std::size_t size() const { return keys.size(); }
};

__extension__ using Gap = __int128;

/// The right rows with left row `i`'s key and a time, as (right time - left time, row), ascending.
inline std::vector<std::pair<Gap, std::int64_t>> candidates(const TimedRows& left, std::size_t i,
                                                            const TimedRows& right) {
  std::vector<std::pair<Gap, std::int64_t>> found;
  for (std::size_t j = 0; j < right.size(); ++j) {
    if (left.keys[i] && left.keys[i] == right.keys[j] && left.times[i] && right.times[j]) {
      found.emplace_back(Gap{*right.times[j]} - *left.times[i], j);
    }
  }
  std::ranges::sort(found);
  return found;
}

inline Pairs band_pairs(const TimedRows& left, const TimedRows& right, Gap before, Gap after) {
  Pairs pairs;
  for (std::size_t i = 0; i < left.size(); ++i) {
    for (const auto& [gap, j] : candidates(left, i, right)) {
      if (-before <= gap && gap <= after) pairs.emplace_back(i, j);
    }
  }
  return pairs;
}

inline Pairs asof_pairs(const TimedRows& left, const TimedRows& right, Direction direction,
                        bool strict, Key tolerance) {
  Pairs pairs;
  for (std::size_t i = 0; i < left.size(); ++i) {
    std::optional<std::pair<Gap, std::int64_t>> back;
    std::optional<std::pair<Gap, std::int64_t>> forth;
    for (const auto& [gap, j] : candidates(left, i, right)) {
      if ((strict && gap == 0) || (tolerance && std::max(gap, -gap) > *tolerance)) continue;
      if (gap <= 0 && direction != Direction::forward) back = {-gap, j};
      if (gap >= 0 && direction != Direction::backward && !forth) forth = {gap, j};
    }
    const auto best = back && (!forth || back->first <= forth->first) ? back : forth;
    if (best) pairs.emplace_back(i, best->second);
  }
  return pairs;
}

inline constexpr std::array all_directions = {Direction::backward, Direction::forward,
                                              Direction::nearest};

inline TimedRows draw_timed(std::mt19937_64& random, std::size_t rows,
                            const std::vector<std::int64_t>& keys,
                            const std::vector<std::int64_t>& times) {
  return {draw(random, rows, keys), draw(random, rows, times, false)};
}

}  // namespace tenon::test
