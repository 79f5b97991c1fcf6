#include "tenon/detail/pair_cursor.hpp"

#include <gtest/gtest.h>

#include <random>

#include "tests/support/reference.hpp"

namespace tenon::test {
namespace {

using kernels::PairCursor;

Pair pair_at(const PairCursor& cursor) { return {cursor.a(), cursor.b()}; }

TEST(PairCursor, FindsAndWalksToEveryPairOfSmallGroups) {
  for (const Pairing pairing : all_pairings) {
    for (std::uint32_t size = 1; size < 20; ++size) {
      const Pairs all =
          nested_loop(size, size, [=](auto a, auto b) { return pairs_up(pairing, a, b); });
      ASSERT_EQ(kernels::pairs_in(size, pairing), all.size());
      for (std::size_t rank = 0; rank < all.size(); ++rank) {
        const PairCursor found({0, 0, size}, rank, pairing);
        ASSERT_EQ(pair_at(found), all[rank]);
        ASSERT_EQ(all[rank + found.run() - 1], Pair(found.a(), found.b() + found.run() - 1));
        for (const std::uint32_t step : {1, 7, 32}) {
          PairCursor moved = found;
          ASSERT_EQ(moved.advance(step), rank + step < all.size());
          if (rank + step < all.size()) {
            ASSERT_EQ(pair_at(moved), all[rank + step]);
          }
        }
      }
    }
  }
}

// Lines start at triangular numbers, where a rounded square root is off by one.
TEST(PairCursor, IsExactAtTheEndsOfLinesOfHugeGroups) {
  std::mt19937_64 random(1);
  for (const std::uint32_t size : {92'683U, 134'217'730U, 0x7FFF'FFFFU, 0xFFFF'FFFEU}) {
    ASSERT_GT(kernels::pairs_in(size, Pairing::distinct), std::uint64_t{1} << 32);
    for (int trial = 0; trial < 20'000; ++trial) {
      const std::uint64_t a = 1 + (trial < 100   ? trial
                                   : trial < 200 ? size - 3 - trial % 100
                                                 : random() % (size - 2));
      const auto at = [&](std::uint64_t rank, Pairing pairing) {
        return pair_at({{0, 0, size}, rank, pairing});
      };
      const std::uint64_t line = kernels::pairs_in(size, Pairing::distinct) -
                                 kernels::pairs_in(size - a, Pairing::distinct);
      ASSERT_EQ(at(line, Pairing::distinct), Pair(a, a + 1));
      ASSERT_EQ(at(line - 1, Pairing::distinct), Pair(a - 1, size - 1));
      ASSERT_EQ(at(a * (size - 1) + a, Pairing::ordered), Pair(a, a + 1));
      ASSERT_EQ(at(a * (size - 1) + a - 1, Pairing::ordered), Pair(a, a - 1));
      ASSERT_EQ(at(a * size + a, Pairing::all), Pair(a, a));
    }
  }
}

}  // namespace
}  // namespace tenon::test
