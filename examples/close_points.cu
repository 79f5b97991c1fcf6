// Finds the pairs of points that lie close together within a cell. No other pair is ever stored.
#include <thrust/device_vector.h>

#include <iostream>
#include <tenon/cuda/cross_group.cuh>

namespace {

struct Within {
  float radius;
  __device__ bool operator()(float2 a, float2 b) const {
    const float x = a.x - b.x;
    const float y = a.y - b.y;
    return x * x + y * y <= radius * radius;
  }
};

template <class T>
std::span<T> span_of(thrust::device_vector<T>& vector) {
  return {thrust::raw_pointer_cast(vector.data()), vector.size()};
}

void print_close_pairs() {
  thrust::device_vector<std::int32_t> cells = {0, 1, 0, 0, 1};
  thrust::device_vector<float2> points = {
      {.1F, .1F}, {1.1F, .2F}, {.2F, .1F}, {.9F, .9F}, {1.8F, .7F}};

  const tenon::cuda::Groups groups({std::span<const std::int32_t>(span_of(cells))}, {}, nullptr);
  const auto find = [&](std::span<tenon::cuda::RowPair> room) {
    return cross_group(groups, span_of(points), tenon::cuda::Filter{Within{0.25F}, room});
  };
  thrust::device_vector<tenon::cuda::RowPair> close(find({}));  // with no room, it only counts
  std::cout << find(span_of(close)) << " of " << groups.pairs() << " pairs is close:";
  for (const tenon::cuda::RowPair pair : close)
    std::cout << " (" << pair.a << ", " << pair.b << ')';
  std::cout << '\n';
}

}  // namespace

int main() try { print_close_pairs(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
