#pragma once

#include "kernels/portable/search.hpp"
#include "kernels/runtime/runtime.hpp"

namespace tenon::kernels {

inline constexpr Row each_threads = 256;

template <class Visit>
__global__ __launch_bounds__(each_threads) void visit_each(std::uint64_t count, Visit visit) {
  const std::uint64_t index = std::uint64_t{blockIdx.x} * each_threads + threadIdx.x;
  if (index < count) visit(index);
}

/// Queues `visit(i)` for each `i` below `count`, a thread each. A warp has consecutive ones.
template <class Visit>
void for_each(const char* doing, std::uint64_t count, const Visit& visit, Queue queue) {
  if (count == 0) return;
  const auto blocks = static_cast<Row>(tiles_for(count, each_threads));
  visit_each<<<blocks, each_threads, 0, queue.stream>>>(count, visit);
  check(cudaGetLastError(), doing);
}

template <class T, class Value>
struct StoreValue {
  Value value;
  T* array;
  __device__ void operator()(std::uint64_t i) const { array[i] = static_cast<T>(value(i)); }
};

/// An array of `value(i)`.
template <class T, class Value>
DeviceArray<T> tabulate(const char* doing, std::uint64_t count, const Value& value, Queue queue) {
  DeviceArray<T> array(count, queue);
  for_each(doing, count, StoreValue<T, Value>{value, array.data()}, queue);
  return array;
}

struct Invert {
  const Row* order;
  Row* places;
  __device__ void operator()(Row i) const { places[order[i]] = i; }
};

template <class T>
struct ValueAt {
  const T* values;
  const Row* order;
  __device__ T operator()(std::uint64_t i) const { return values[order[i]]; }
};

/// An array of `values[order[i]]`.
template <class T>
DeviceArray<T> permuted(const char* doing, const T* values, std::span<const Row> order,
                        Queue queue) {
  return tabulate<T>(doing, order.size(), ValueAt<T>{values, order.data()}, queue);
}

}  // namespace tenon::kernels
