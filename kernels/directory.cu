#include "kernels/directory.hpp"

#include "kernels/portable/tiles.hpp"

namespace tenon::kernels {
namespace {

constexpr Row lookup_threads = 256;

template <class Code>
__global__ void hash_codes(Code* codes, Row size, Slots<Code> slots) {
  const Row row = blockIdx.x * lookup_threads + threadIdx.x;
  if (row < size) codes[row] = slots.key_of(codes[row]);
}

template <class Code>
__global__ void find_starts(const Code* keys, Row size, Slots<Code> slots, Row* starts) {
  const Row slot = blockIdx.x * lookup_threads + threadIdx.x;
  if (slot > slots.count) return;
  starts[slot] = partition_point(0U, size, [&](Row i) { return slots.of(keys[i]) < slot; });
}

template <class Code>
__global__ __launch_bounds__(lookup_threads) void look_up(const Code* __restrict__ codes, Row size,
                                                          Slots<Code> slots,
                                                          const Row* __restrict__ starts,
                                                          const Code* __restrict__ keys, Emit emit,
                                                          Row* reach, Range* __restrict__ ranges) {
  const Row row = blockIdx.x * lookup_threads + threadIdx.x;
  if (row >= size) return;
  const Code key = slots.key_of(codes[row]);
  const Row slot = slots.of(key);
  Row first = starts[slot];
  Row end = starts[lesser(slot + 1, slots.count)];
  if (keys) {
    first = partition_point(first, end, [&](Row i) { return keys[i] < key; });
    end = end_of_run(keys, first, end, key);
  }
  ranges[row] = record_match({first, end - first}, emit, reach);
}

}  // namespace

template <class Code>
Directory<Code>::Directory(DeviceArray<Code> codes, const EqualRule<Code>& rule, Queue queue)
    : slots_(rule.domain, codes.size(), true), starts_(slots_.count + 1, queue) {
  auto sorted = sort_by_slots<Code>(codes.span(), slots_, starts_.data(), queue);
  if (!sorted) {
    const auto size = static_cast<Row>(codes.size());
    if (slots_.hashed) {
      hash_codes<<<size / lookup_threads + 1, lookup_threads, 0, queue.stream>>>(codes.data(), size,
                                                                                 slots_);
      check(cudaGetLastError(), "hashing keys");
    }
    sorted = sort_bits(std::move(codes), 0, bits_of(slots_.last_key()), queue);
    find_starts<<<tiles_for(starts_.size(), lookup_threads), lookup_threads, 0, queue.stream>>>(
        sorted->codes.data(), size, slots_, starts_.data());
    check(cudaGetLastError(), "finding key groups");
  }
  order = std::move(sorted->rows);
  if (slots_.shift > 0) keys_ = std::move(sorted->codes);
}

template <class Code>
Matched Directory<Code>::match(DeviceArray<Code> codes, Matching matching, Row* reach,
                               Queue queue) const {
  const auto size = static_cast<Row>(codes.size());
  if (size == 0) return {};
  // Partitioned, the lookups of a block stay in one small stretch of the index.
  const bool partitioned = !matching.in_order && order.size() > cached_index_rows;
  Sorted<Code> probe = partitioned ? partition<Code>(codes.span(), slots_, queue)
                                   : Sorted<Code>{std::move(codes), {}};
  Matched matched{{size, queue}, std::move(probe.rows)};
  look_up<<<tiles_for(size, lookup_threads), lookup_threads, 0, queue.stream>>>(
      probe.codes.data(), size, partitioned ? slots_.for_keys() : slots_, starts_.data(),
      keys_.data(), matching.emit, reach, matched.ranges.data());
  check(cudaGetLastError(), "looking up keys");
  return matched;
}

template class Directory<std::uint32_t>;
template class Directory<std::uint64_t>;

}  // namespace tenon::kernels
