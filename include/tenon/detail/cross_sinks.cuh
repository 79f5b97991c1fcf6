// What `cuda::cross_group` does with each pair.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "tenon/detail/cross_kernels.cuh"

namespace tenon::kernels {

template <class Value>
__global__ void gather_members(const Value* values, const Row* rows, Row count, Value* members) {
  const std::uint64_t i = std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) members[i] = values[rows[i]];
}

template <class Function, class Result>
struct StoringSink {
  Function function;
  Result* results;

  template <class Item>
  __device__ void operator()(const Visit<Item>& pair) {
    results[pair.index] = function(pair.item_a, pair.item_b);
  }
  __device__ void finish() const {}
};

template <class Predicate, class RowPair>
struct FilteringSink {
  Predicate accepts;
  const Row* rows;
  RowPair* kept;
  std::size_t room;
  unsigned long long* count;

  template <class Item>
  __device__ void operator()(const Visit<Item>& pair) {
    if (!accepts(pair.item_a, pair.item_b)) return;
    const unsigned long long place = atomicAdd(count, 1ULL);  // ptxas makes it one for the warp
    if (place < room) kept[place] = {rows[pair.a], rows[pair.b]};
  }
  __device__ void finish() const {}
};

/// The block's threads call it together, and the first gets the total.
template <class T, class Combine>
__device__ T combine_block(const T& own, Combine combine) {
  using BlockReduce = cub::BlockReduce<T, cross_threads>;
  __shared__ typename BlockReduce::TempStorage storage;
  return BlockReduce(storage).Reduce(own, combine);
}

template <class Function, class T, class Combine>
struct ReducingSink {
  Function function;
  Combine combine;
  T total;
  T* block_totals;

  template <class Item>
  __device__ void operator()(const Visit<Item>& pair) {
    total = combine(total, function(pair.item_a, pair.item_b));
  }
  __device__ void finish() {
    total = combine_block(total, combine);
    if (threadIdx.x == 0) block_totals[blockIdx.x] = total;
  }
};

/// One block leaves the total of `totals[0 .. count]` in `totals[count]`.
template <class T, class Combine>
__global__ void combine_totals(T* totals, Row count, T total, Combine combine) {
  for (Row i = threadIdx.x; i < count; i += cross_threads) total = combine(total, totals[i]);
  total = combine_block(total, combine);
  if (threadIdx.x == 0) totals[count] = total;
}

}  // namespace tenon::kernels
