#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <span>

#include "host/engine/points.hpp"
#include "host/engine/pool.hpp"
#include "kernels/runtime.hpp"

namespace tenon::detail {

/// Owns a CUDA handle. A failure to release one is sticky, and the next checked call reports it.
template <class Handle, cudaError_t (*Release)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>,
                              std::integral_constant<decltype(Release), Release>>;

/// A stream and two pinned buffers: the host works on one while the other crosses the bus.
class Lane {
 public:
  Lane(cudaMemPool_t pool, std::size_t staging_bytes);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  kernels::Queue queue() const { return {stream_.get(), pool_}; }

  template <class T>
  kernels::DeviceArray<std::remove_const_t<T>> upload(std::span<T> host) {
    kernels::DeviceArray<std::remove_const_t<T>> device(host.size(), queue());
    send(std::as_writable_bytes(device.span()), [&](std::size_t offset, std::span<std::byte> to) {
      std::ranges::copy(std::as_bytes(host).subspan(offset, to.size()), to.begin());
    });
    return device;
  }

  template <class Point>
  kernels::DeviceArray<Point> upload(std::span<const std::uint64_t> words,
                                     const kernels::TimeRule<Point>& /*rule*/) {
    return upload(points_in<Point>(words));
  }

  /// Narrows the codes on their way to the device; `no_code` becomes `domain`.
  template <class Code>
  kernels::DeviceArray<Code> upload(std::span<const std::uint64_t> codes,
                                    const kernels::EqualRule<Code>& rule) {
    const std::uint64_t domain = rule.domain;
    kernels::DeviceArray<Code> device(codes.size(), queue());
    send(std::as_writable_bytes(device.span()), [&](std::size_t offset, std::span<std::byte> to) {
      const auto part = codes.subspan(offset / sizeof(Code), to.size() / sizeof(Code));
      std::ranges::transform(part, reinterpret_cast<Code*>(to.data()), [=](std::uint64_t code) {
        return static_cast<Code>(std::min(code, domain));
      });
    });
    return device;
  }

  /// Waits for the stream.
  template <class T>
  void download(std::span<T> device, std::remove_const_t<T>* host) {
    receive(std::as_bytes(device), reinterpret_cast<std::byte*>(host));
  }
  template <class T>
  Vector<std::remove_const_t<T>> download(std::span<T> device) {
    Vector<std::remove_const_t<T>> host(device.size());
    download(device, host.data());
    return host;
  }

  /// Fills `a`, and `b` unless it is empty, with what `write(done, count, a, b, queue)` puts on the
  /// device. Where that has no room, it goes in smaller steps.
  using WritePairs = std::function<void(std::size_t, std::size_t, Row*, Row*, kernels::Queue)>;
  void fetch_pairs(std::span<Row> a, std::span<Row> b, const WritePairs& write);

 private:
  struct Staging {
    Owned<void*, cudaFreeHost> memory;
    Owned<cudaEvent_t, cudaEventDestroy> copied;
  };

  void send(std::span<std::byte> device,
            const std::function<void(std::size_t, std::span<std::byte>)>& fill);
  void receive(std::span<const std::byte> device, std::byte* host);
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, Staging& staging);
  static std::byte* await(const Staging& staging);

  cudaMemPool_t pool_;
  std::size_t staging_bytes_;
  Owned<cudaStream_t, cudaStreamDestroy> stream_;
  std::array<Staging, 2> staging_;
};

/// Lends each worker a lane while it needs one. All draw on a memory pool of their own, which keeps
/// what is freed, so that later batches allocate without the driver. Thread-safe.
class Lanes {
 public:
  Lanes(int device, std::size_t staging_bytes);

  /// Also makes the device current on this thread.
  Pool<Lane>::Lease lease();

 private:
  int device_;
  std::size_t staging_bytes_;
  Owned<cudaMemPool_t, cudaMemPoolDestroy> pool_;
  Pool<Lane> lanes_;
};

}  // namespace tenon::detail
