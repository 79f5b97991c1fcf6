// The join that the real ones are held to: two loops, and no cleverness.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "tenon/how.hpp"
#include "tenon/pairing.hpp"

namespace tenon::test {

inline constexpr std::array all_hows = {How::inner, How::left, How::right,
                                        How::full,  How::semi, How::anti};

inline constexpr std::array all_pairings = {Pairing::distinct, Pairing::ordered, Pairing::all};
inline constexpr std::array all_hints = {Hint::automatic, Hint::uniform, Hint::skewed};

/// Of two rows' places in their group.
template <class Place>
bool pairs_up(Pairing pairing, const Place& a, const Place& b) {
  return pairing == Pairing::all || (pairing == Pairing::ordered ? a != b : a < b);
}

/// A left and a right row number.
using Pair = std::pair<std::int64_t, std::int64_t>;
using Pairs = std::vector<Pair>;
inline constexpr std::int64_t none = -1;

template <class Matches>
Pairs nested_loop(std::size_t left, std::size_t right, Matches matches) {
  Pairs pairs;
  for (std::size_t i = 0; i < left; ++i) {
    for (std::size_t j = 0; j < right; ++j) {
      if (matches(i, j)) pairs.emplace_back(i, j);
    }
  }
  return pairs;
}

using Key = std::optional<std::int64_t>;
using Keys = std::vector<Key>;

Pairs equal_keys(const Keys& left, const Keys& right, bool nulls_equal = false);

/// A join's rows in `keep_order` order, from its matching pairs.
Pairs rows_for(How how, const Pairs& matches, std::size_t left, std::size_t right);

Pairs sorted(Pairs pairs);

/// `rows` draws from `pool`, its first values far more often if `skewed`. One in 20 is null.
Keys draw(std::mt19937_64& random, std::size_t rows, const std::vector<std::int64_t>& pool,
          bool skewed = true);
std::vector<std::int64_t> consecutive(std::int64_t first, std::size_t count);
std::vector<std::int64_t> scattered(std::mt19937_64& random, std::size_t count);

}  // namespace tenon::test
