#include "kernels/sort.hpp"

#include <thrust/sequence.h>
#include <cub/device/device_radix_sort.cuh>

#include <bit>

#include "kernels/with_thrust.cuh"

namespace tenon::kernels {

template <class Code>
Sorted<Code> sort_codes(DeviceArray<Code> codes, Code domain, Queue queue) {
  const auto size = static_cast<Row>(codes.size());
  Sorted<Code> front{std::move(codes), {size, queue}};
  with_thrust("numbering rows", queue, [&](auto policy) {
    thrust::sequence(policy, front.rows.data(), front.rows.data() + size);
  });
  if (size == 0 || domain == 0) return front;

  Sorted<Code> back{{size, queue}, {size, queue}};
  cub::DoubleBuffer<Code> keys(front.codes.data(), back.codes.data());
  cub::DoubleBuffer<Row> rows(front.rows.data(), back.rows.data());
  const auto bits = static_cast<int>(std::bit_width(domain));
  with_scratch("sorting keys", queue, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, rows, size, 0, bits, queue.stream);
  });
  return {std::move(keys.selector == 0 ? front.codes : back.codes),
          std::move(rows.selector == 0 ? front.rows : back.rows)};
}

template Sorted<std::uint32_t> sort_codes(DeviceArray<std::uint32_t>, std::uint32_t, Queue);
template Sorted<std::uint64_t> sort_codes(DeviceArray<std::uint64_t>, std::uint64_t, Queue);

}  // namespace tenon::kernels
