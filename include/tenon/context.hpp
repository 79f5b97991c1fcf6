#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace tenon {

enum class Device {
  automatic,  ///< the GPU when an input is on it, or the job repays start-up and transfer
  cpu,
  gpu,  ///< never falls back: without a usable GPU the call fails
};

struct Progress {
  std::uint64_t rows_read = 0;
  std::uint64_t rows_to_read = 0;  ///< 0 while an input's length is unknown
  std::uint64_t result_rows = 0;
  /// Made by the operators that feed this one. It grows while a long query gives no row yet.
  std::uint64_t intermediate_rows = 0;
};

/// Where and how an operator runs.
struct Context {
  Device device = Device::automatic;
  int threads = 0;  ///< the most to use; 0 means every usable core
  /// Called often, from any worker, one call at a time. What it throws ends the run.
  std::function<void(const Progress&)> progress = {};
  std::stop_token stop = {};
  /// Told what a user should know of a run that goes on, as `progress` is. See `Stats::notes`.
  std::function<void(const std::string&)> notice = {};
  /// In bytes; 0 means 80% of the machine's or the container's memory. What does not fit goes in
  /// partitions. Tables that the caller holds, and batches that it keeps, are not counted.
  std::uint64_t memory_limit = 0;
  /// Where partitions wait, in files that have no name. Empty means the system's folder.
  std::filesystem::path temp_dir = {};
  /// Fills in `Stats::unmatched`, at a small cost.
  bool count_unmatched = false;
  /// Which GPU, as an index into `devices().gpus`. By default it is that of the inputs, or else
  /// the CUDA device that is current on the thread that first reads the result.
  std::optional<int> gpu = {};
  /// Called at the end of a join whose inputs both have rows, if none of them matched.
  std::function<void()> on_no_match = {};
};

struct Gpu {
  std::string name;
  int capability = 0;  ///< 90 for compute capability 9.0
  std::uint64_t memory_bytes = 0;
};

struct Devices {
  int cpu_threads = 0;
  std::vector<Gpu> gpus;
  std::string why_no_gpu;  ///< set exactly when `gpus` is empty
};

/// What this process can run on. A missing driver is reported, not thrown.
Devices devices();

/// The library keeps the device memory and pinned host memory that a call has used, because later
/// calls would be slow to get it again. This gives back all that is not in use. Thread-safe.
void release_gpu_memory();

}  // namespace tenon
