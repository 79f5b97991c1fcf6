#include "host/gpu/lane.hpp"

#include <cstring>
#include <limits>

namespace tenon::detail {

Lane::Lane(cudaMemPool_t pool, std::size_t staging_bytes)
    : pool_(pool), staging_bytes_(staging_bytes) {
  cudaStream_t stream = nullptr;
  kernels::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  stream_.reset(stream);
  for (Staging& staging : staging_) {
    void* memory = nullptr;
    kernels::check(cudaMallocHost(&memory, staging_bytes), "allocating pinned memory");
    staging.memory.reset(memory);
    cudaEvent_t event = nullptr;
    kernels::check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
    staging.copied.reset(event);
  }
}

// After a failure, a copy may still be using the pinned buffers.
Lane::~Lane() { static_cast<void>(cudaStreamSynchronize(stream_.get())); }

void Lane::copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                Staging& staging) {
  kernels::check(cudaMemcpyAsync(to, from, bytes, kind, stream_.get()), "copying over the bus");
  kernels::check(cudaEventRecord(staging.copied.get(), stream_.get()), "recording an event");
}

std::byte* Lane::await(const Staging& staging) {
  kernels::check(cudaEventSynchronize(staging.copied.get()), "running queued work");
  return static_cast<std::byte*>(staging.memory.get());
}

void Lane::send(std::span<std::byte> device,
                const std::function<void(std::size_t, std::span<std::byte>)>& fill) {
  for (std::size_t offset = 0; offset < device.size(); offset += staging_bytes_) {
    Staging& staging = staging_[offset / staging_bytes_ % 2];
    const std::span pinned(await(staging), std::min(staging_bytes_, device.size() - offset));
    fill(offset, pinned);
    copy(device.data() + offset, pinned.data(), pinned.size(), cudaMemcpyHostToDevice, staging);
  }
}

void Lane::receive(std::span<const std::byte> device, std::byte* host) {
  const std::size_t step = staging_bytes_;
  const auto bytes_from = [&](std::size_t first) { return std::min(step, device.size() - first); };
  const auto fetch = [&](std::size_t first) {
    if (first >= device.size()) return;
    Staging& staging = staging_[first / step % 2];
    copy(staging.memory.get(), device.data() + first, bytes_from(first), cudaMemcpyDeviceToHost,
         staging);
  };
  fetch(0);
  for (std::size_t first = 0; first < device.size(); first += step) {
    fetch(first + step);
    std::memcpy(host + first, await(staging_[first / step % 2]), bytes_from(first));
  }
}

void Lane::fetch_pairs(std::span<Row> a, std::span<Row> b, const WritePairs& write) {
  for (std::size_t done = 0, step = a.size(); done < a.size();) try {
      const kernels::DeviceArray<Row> first(std::min(step, a.size() - done), queue());
      const kernels::DeviceArray<Row> second(b.empty() ? 0 : first.size(), queue());
      write(done, first.size(), first.data(), second.data(), queue());
      download(first.span(), &a[done]);
      if (!b.empty()) download(second.span(), &b[done]);
      done += first.size();
    } catch (const kernels::DeviceFull&) {
      step /= 2;
      if (step == 0) throw;
    }
}

Lanes::Lanes(int device, std::size_t staging_bytes)
    : device_(device), staging_bytes_(staging_bytes) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t pool = nullptr;
  kernels::check(cudaMemPoolCreate(&pool, &properties), "making a memory pool");
  pool_.reset(pool);
  auto keep_all = std::numeric_limits<std::uint64_t>::max();
  kernels::check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all),
                 "making a memory pool");
}

Pool<Lane>::Lease Lanes::lease() {
  kernels::check(cudaSetDevice(device_), "being selected");
  return lanes_.lease(pool_.get(), staging_bytes_);
}

}  // namespace tenon::detail
