#include "host/engine/backend.hpp"

namespace tenon::detail {

// The GPU replaces only indexing and matching, and needs some tenths of a second to start. The CPU
// spends that long on them at about 32M rows a thread, and only if its index has outgrown the
// cache.
bool repays_gpu(JobSize job) {
  constexpr std::int64_t beyond_cache = 4 << 20;
  constexpr std::int64_t rows_per_thread = 32 << 20;
  return job.build_rows >= beyond_cache &&
         job.build_rows + job.probe_rows >= rows_per_thread * job.threads;
}

std::unique_ptr<Backend> choose_backend(Device device, JobSize job, const Limits& limits) {
  const auto fits_gpu = [&] {
    constexpr std::int64_t bytes_per_row = 40;  // see kernels/sorted_index.hpp
    const std::int64_t rows = job.build_rows + limits.gpu_probe_rows_most * job.threads;
    return std::cmp_less(rows * bytes_per_row, usable_gpu_memory());
  };
  const bool gpu =
      device == Device::gpu || (device == Device::automatic && repays_gpu(job) && fits_gpu());
  return gpu ? gpu_backend(limits) : cpu_backend(limits);
}

}  // namespace tenon::detail

namespace tenon {

Devices devices() {
  Devices found = detail::find_gpus();
  found.cpu_threads = detail::usable_cores();
  return found;
}

}  // namespace tenon
