// Joins keys that are already on the GPU, and prints the row pairs.
#include <iostream>
#include <memory>
#include <tenon/cuda/join.cuh>
#include <vector>

namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
struct DeviceVector {
  explicit DeviceVector(const std::vector<T>& values) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, values.size() * sizeof(T)));
    owner.reset(memory);
    span = {static_cast<T*>(memory), values.size()};
    check(cudaMemcpy(span.data(), values.data(), span.size_bytes(), cudaMemcpyHostToDevice));
  }

  std::vector<T> on_host() const {
    std::vector<T> values(span.size());
    check(cudaMemcpy(values.data(), span.data(), span.size_bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

  std::unique_ptr<void, cudaError_t (*)(void*)> owner{nullptr, cudaFree};
  std::span<T> span;
};

void print_pairs(cudaStream_t stream) {
  const DeviceVector<std::int64_t> left({7, 9, 7});
  const DeviceVector<std::int64_t> right({8, 7});

  const auto matches = tenon::cuda::join({left.span}, {right.span}, {.keep_order = true}, stream);
  const DeviceVector left_rows(std::vector<std::uint32_t>(matches.size(), 0));
  const DeviceVector right_rows(std::vector<std::uint32_t>(matches.size(), 0));
  matches.write(0, left_rows.span, right_rows.span);
  check(cudaStreamSynchronize(stream));

  const auto lefts = left_rows.on_host();
  const auto rights = right_rows.on_host();
  for (std::size_t i = 0; i < lefts.size(); ++i)
    std::cout << '(' << lefts[i] << ", " << rights[i] << ") ";
  std::cout << '\n';
}

}  // namespace

int main() {
  try {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    print_pairs(stream);
    check(cudaStreamDestroy(stream));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
