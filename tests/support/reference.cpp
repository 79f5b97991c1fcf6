#include "tests/support/reference.hpp"

#include <algorithm>
#include <numeric>

namespace tenon::test {

Pairs equal_keys(const Keys& left, const Keys& right, bool nulls_equal) {
  return nested_loop(left.size(), right.size(), [&](std::size_t i, std::size_t j) {
    return left[i] == right[j] && (left[i] || nulls_equal);
  });
}

Pairs rows_for(How how, const Pairs& matches, std::size_t left, std::size_t right) {
  Pairs rows;
  std::vector<bool> right_matched(right);
  auto match = matches.begin();
  for (std::int64_t i = 0; std::cmp_less(i, left); ++i) {
    const auto first = match;
    for (; match != matches.end() && match->first == i; ++match)
      right_matched[match->second] = true;
    if (how == How::semi || how == How::anti) {
      if ((first != match) == (how == How::semi)) rows.emplace_back(i, none);
    } else if (first != match) {
      rows.insert(rows.end(), first, match);
    } else if (how == How::left || how == How::full) {
      rows.emplace_back(i, none);
    }
  }
  for (std::size_t j = 0; j < right; ++j) {
    if (!right_matched[j] && (how == How::right || how == How::full)) rows.emplace_back(none, j);
  }
  return rows;
}

Pairs sorted(Pairs pairs) {
  std::ranges::sort(pairs);
  return pairs;
}

Keys draw(std::mt19937_64& random, std::size_t rows, const std::vector<std::int64_t>& pool,
          bool skewed) {
  Keys keys(rows);
  for (Key& key : keys) {
    const std::size_t among = skewed ? random() % pool.size() + 1 : pool.size();
    if (random() % 20 != 0) key = pool[random() % among];
  }
  return keys;
}

std::vector<std::int64_t> consecutive(std::int64_t first, std::size_t count) {
  std::vector<std::int64_t> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

std::vector<std::int64_t> scattered(std::mt19937_64& random, std::size_t count) {
  std::vector<std::int64_t> values(count);
  for (std::int64_t& value : values) value = static_cast<std::int64_t>(random());
  return values;
}

}  // namespace tenon::test
