// The index arithmetic that the kernels use, on the host, against the standard library.
#include "kernels/portable/search.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace tenon::kernels {
namespace {

std::vector<int> sorted_keys(std::mt19937& random, std::size_t size, unsigned values) {
  std::vector<int> keys(size);
  for (int& key : keys) key = static_cast<int>(random() % values);
  std::ranges::sort(keys);
  return keys;
}

TEST(Search, WalkingTheMergePathGivesEveryLowerBound) {
  std::mt19937 random(1);
  for (unsigned round = 0; round < 500; ++round) {
    const auto build = sorted_keys(random, random() % 40, 1 + round % 30);
    const auto probe = sorted_keys(random, random() % 40, 1 + round % 30);
    const MergePath<int, std::size_t> merge{build.data(), build.size(), probe.data(), probe.size()};
    std::vector<std::ptrdiff_t> bounds(probe.size(), -1);
    for (std::size_t diagonal = 0; diagonal <= build.size() + probe.size(); diagonal += 3) {
      merge.walk<3>(diagonal, bounds.data());
    }
    for (std::size_t i = 0; i < probe.size(); ++i) {
      ASSERT_EQ(bounds[i], std::ranges::lower_bound(build, probe[i]) - build.begin());
    }
  }
}

TEST(Search, ARunEndsAtItsUpperBound) {
  std::mt19937 random(1);
  for (unsigned size = 0; size < 200; ++size) {
    const auto keys = sorted_keys(random, size, 6);
    for (int key = -1; key <= 6; ++key) {
      const auto [lo, hi] = std::ranges::equal_range(keys, key);
      ASSERT_EQ(end_of_run(keys.data(), lo - keys.begin(), size, key), hi - keys.begin());
    }
  }
}

TEST(Search, EveryOutputFindsItsRun) {
  std::mt19937 random(1);
  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> wanted;
  for (std::uint32_t run = 0; run < 300; ++run) {
    starts.push_back(wanted.size());
    wanted.insert(wanted.end(), run % 50 == 0 ? 100 : 1 + random() % 3, run);
  }
  starts.push_back(wanted.size());
  wanted.resize(wanted.size() / 5 * 5);
  std::vector<std::uint32_t> owners(wanted.size());
  for (std::uint32_t first = 0; first < owners.size(); first += 5)
    walk_runs<5>(starts.data(), 300, first, owners.data());
  EXPECT_EQ(owners, wanted);
}

TEST(Search, NothingOverflowsAtTheEndOfTheWord) {
  EXPECT_EQ(partition_point(0U, 0xFFFFFFFFU, [](std::uint32_t i) { return i < 0xFFFFFFFE; }),
            0xFFFFFFFE);
  EXPECT_EQ(tiles_for(0xFFFFFFFFU, 256), 1U << 24);
}

}  // namespace
}  // namespace tenon::kernels
