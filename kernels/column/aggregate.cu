#include "kernels/column/aggregate.hpp"

#include "kernels/column/filter.hpp"
#include "kernels/column/key_reader.cuh"
#include "kernels/runtime/warp.cuh"

namespace tenon::kernels {
namespace {

constexpr const char* aggregating = "aggregating";

__device__ unsigned long long* as_atomic(std::uint64_t& word) {
  return reinterpret_cast<unsigned long long*>(&word);
}

/// Looking first spares most rows their atomic.
__device__ void raise_to(std::uint64_t& word, std::uint64_t value) {
  if (*static_cast<volatile std::uint64_t*>(&word) < value) atomicMax(as_atomic(word), value);
}

struct NoteFirstRow {
  const Row* codes;
  Row* first_rows;

  __device__ void operator()(Row row) const {
    Row* const first = first_rows + codes[row];
    if (row < *static_cast<volatile Row*>(first)) atomicMin(first, row);
  }
};

struct IsUsedCode {
  const Row* first_rows;
  __device__ Truth operator()(Row code) const { return truth_of(first_rows[code] != no_row); }
};

struct Reducing {
  Reduction reduction;
  KeyColumn values;
  const Row* groups;  ///< null for one group

  __device__ std::uint64_t group_of(Row row) const { return groups ? groups[row] : 0; }
  /// States start as 0, so the least is the greatest of the inverted words.
  __device__ std::uint64_t ranked(std::uint64_t word) const {
    return reduction == Reduction::least ? ~word : word;
  }
};

struct AddToGroup : Reducing {
  GroupState* states;
  Row copies;  ///< a power of two
  Row* has_failed;

  __device__ void operator()(Row row) const {
    const Row place = reduction == Reduction::count_rows ? 0 : place_of(values, row);
    if (place == no_row) return;
    GroupState& state = states[group_of(row) * copies + (row & (copies - 1))];
    atomicAdd(as_atomic(state.count), 1);
    if (reduction <= Reduction::count) return;
    if (reduction == Reduction::real_sum) {
      atomicAdd(reinterpret_cast<double*>(&state.low), real_at(values.values, place));
      return;
    }
    const KeyWord read = read_word(values, row);
    if (read.state != KeyState::value) *has_failed = 1;
    if (reduction != Reduction::sum) return raise_to(state.low, ranked(read.word));
    const std::uint64_t low = read.word ^ sign_bit;
    const bool carries = atomicAdd(as_atomic(state.low), low) + low < low;
    if (const std::uint64_t high = carries - (low >> 63)) atomicAdd(as_atomic(state.high), high);
  }
};

struct MergeCopies {
  Reduction reduction;
  const GroupState* states;
  Row copies;
  GroupState* merged;

  __device__ GroupState both(GroupState a, GroupState b) const {
    GroupState sum{a.low + b.low, a.high + b.high + (a.low + b.low < a.low), a.count + b.count};
    if (reduction == Reduction::real_sum) {
      const auto real = [](std::uint64_t bits) {
        return __longlong_as_double(static_cast<long long>(bits));
      };
      sum.low = __double_as_longlong(real(a.low) + real(b.low));
    }
    return reduction < Reduction::least ? sum
                                        : GroupState{a.low < b.low ? b.low : a.low, 0, sum.count};
  }

  __device__ void operator()(Row group) const {
    GroupState own{};
    for (Row i = lane_number(); i < copies; i += 32) own = both(own, states[group * copies + i]);
    for (int step = 16; step > 0; step /= 2) {
      own = both(own, {__shfl_xor_sync(all_lanes, own.low, step),
                       __shfl_xor_sync(all_lanes, own.high, step),
                       __shfl_xor_sync(all_lanes, own.count, step)});
    }
    if (lane_number() == 0) merged[group] = own;
  }
};

struct NoteExtremeRow : Reducing {
  GroupState* states;

  __device__ void operator()(Row row) const {
    GroupState& state = states[group_of(row)];
    const KeyWord read = read_word(values, row);
    if (read.state == KeyState::value && ranked(read.word) == state.low) raise_to(state.high, ~row);
  }
};

struct ExtremeRow {
  const GroupState* states;
  __device__ Row operator()(Row group) const { return ~static_cast<Row>(states[group].high); }
};

}  // namespace

RowGroups group_codes(std::span<const Row> codes, Row domain, Queue queue) {
  DeviceArray<Row> by_code(domain, queue);
  by_code.fill_bytes(0xFF);
  for_each(aggregating, codes.size(), NoteFirstRow{codes.data(), by_code.data()}, queue);
  const RowList used =
      rows_where(tabulate<Truth>(aggregating, domain, IsUsedCode{by_code.data()}, queue).span(),
                 Truth::yes, queue);
  DeviceArray<Row> first_rows =
      permuted(aggregating, by_code.data(), used.rows.span().first(used.count), queue);
  for_each(aggregating, used.count, Invert{used.rows.data(), by_code.data()}, queue);
  return {static_cast<Row>(codes.size()), used.count,
          permuted(aggregating, by_code.data(), codes, queue), std::move(first_rows)};
}

std::optional<DeviceArray<GroupState>> reduce_groups(Reduction reduction, const KeyColumn& values,
                                                     const RowGroups& groups, Queue queue) {
  constexpr Row most_states = 1 << 16;
  Row copies = 1;
  while (copies * 2 <= lesser(most_states, groups.rows / 16) / groups.count) copies *= 2;
  DeviceArray<GroupState> states(std::size_t{groups.count} * copies, queue);
  DeviceArray<Row> has_failed(1, queue);
  states.fill_bytes(0);
  has_failed.fill_bytes(0);
  const Reducing job{reduction, values, groups.numbers.data()};
  for_each(aggregating, groups.rows, AddToGroup{job, states.data(), copies, has_failed.data()},
           queue);
  if (copies > 1) {
    DeviceArray<GroupState> merged(groups.count, queue);
    for_each_warp(aggregating, groups.count,
                  MergeCopies{reduction, states.data(), copies, merged.data()}, queue);
    states = std::move(merged);
  }
  if (reduction >= Reduction::least)
    for_each(aggregating, groups.rows, NoteExtremeRow{job, states.data()}, queue);
  if (read_back(has_failed.data(), queue) != 0) return {};
  return states;
}

DeviceArray<Row> extreme_rows(std::span<const GroupState> states, Queue queue) {
  return tabulate<Row>(aggregating, states.size(), ExtremeRow{states.data()}, queue);
}

}  // namespace tenon::kernels
