// Checked CUDA calls and stream-ordered memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "kernels/device_full.hpp"

namespace tenon::kernels {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  // Left pending, the error would be blamed on the next launch.
  static_cast<void>(cudaGetLastError());
  const std::string message = std::string("the GPU failed while ") + doing + ": " +
                              cudaGetErrorString(status) + ". Try --device cpu";
  if (status == cudaErrorMemoryAllocation) throw DeviceFull(ErrorKind::device, message);
  throw Error(ErrorKind::device, message);
}

/// Where work is queued and its memory comes from.
struct Queue {
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;  ///< null is the device's current pool

  void wait() const { check(cudaStreamSynchronize(stream), "running queued work"); }
};

/// Uninitialised device memory, allocated and freed in its queue's order.
template <class T>
class DeviceArray {
 public:
  DeviceArray() = default;
  DeviceArray(std::size_t size, Queue queue) : size_(size), stream_(queue.stream) {
    if (size == 0) return;
    void* memory = nullptr;
    check(queue.pool ? cudaMallocFromPoolAsync(&memory, size * sizeof(T), queue.pool, stream_)
                     : cudaMallocAsync(&memory, size * sizeof(T), stream_),
          "allocating memory");
    data_ = static_cast<T*>(memory);
  }
  DeviceArray(DeviceArray&& other) noexcept { swap(other); }
  DeviceArray& operator=(DeviceArray&& other) noexcept {
    swap(other);
    return *this;
  }
  // A failure here is sticky: the next checked call reports it.
  ~DeviceArray() {
    if (data_) static_cast<void>(cudaFreeAsync(data_, stream_));
  }

  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  std::span<T> span() const { return {data_, size_}; }

  void fill_bytes(int byte) {
    if (data_) check(cudaMemsetAsync(data_, byte, size_ * sizeof(T), stream_), "clearing memory");
  }

 private:
  void swap(DeviceArray& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(stream_, other.stream_);
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  cudaStream_t stream_ = nullptr;
};

/// Waits for the queue and returns one value from the device.
template <class T>
T read_back(const T* value, Queue queue) {
  T result{};
  check(cudaMemcpyAsync(&result, value, sizeof(T), cudaMemcpyDeviceToHost, queue.stream),
        "reading a result");
  queue.wait();
  return result;
}

/// Runs a CUB algorithm, which is called once to size its scratch memory and once to work.
template <class Algorithm>
void with_scratch(const char* doing, Queue queue, Algorithm algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes), doing);
  const DeviceArray<std::byte> scratch(bytes + 1, queue);
  check(algorithm(scratch.data(), bytes), doing);
}

}  // namespace tenon::kernels
