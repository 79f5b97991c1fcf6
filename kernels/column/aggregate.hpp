// Counts, sums and extremes of groups of rows, by atomics.
//
// Few groups would make every thread wait for the same words. So each group has as many copies of
// its state as fit in cache, neighbouring rows take different ones, and a warp then merges them.
//
// Memory: 4 bytes a row, 13 a possible code, and 32 a group or 2 MiB.
#pragma once

#include <optional>

#include "kernels/column/column.hpp"
#include "kernels/runtime/runtime.hpp"

namespace tenon::kernels {

struct RowGroups {
  Row rows = 0;
  Row count = 1;
  /// Each row's group, and each group's first row. Both are empty for one group of all rows.
  DeviceArray<Row> numbers = {};
  DeviceArray<Row> first_rows = {};
};

/// Each code is below `domain`. Waits for the queue.
RowGroups group_codes(std::span<const Row> codes, Row domain, Queue queue);

enum class Reduction : std::uint8_t { count_rows, count, sum, real_sum, least, most };

struct alignas(32) GroupState {
  /// A sum of 128 bits, or a double's bits. For an extreme, `high` is its first row, inverted.
  std::uint64_t low;
  std::uint64_t high;
  /// Of the values that are not null.
  std::uint64_t count;
};

/// But for counts and sums of floats, `values` are read as words. None if one is no word. Waits for
/// the queue.
std::optional<DeviceArray<GroupState>> reduce_groups(Reduction reduction, const KeyColumn& values,
                                                     const RowGroups& groups, Queue queue);
/// The rows that hold the extremes; `no_row` for a group of nulls.
DeviceArray<Row> extreme_rows(std::span<const GroupState> states, Queue queue);

}  // namespace tenon::kernels
