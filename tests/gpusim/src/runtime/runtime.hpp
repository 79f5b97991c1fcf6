// The state behind the CUDA runtime API, and what every entry point does around its own work.
#pragma once

#include <cuda_runtime_api.h>

#include <mutex>
#include <set>

#include "runtime/allocator.hpp"
#include "runtime/profile.hpp"
#include "runtime/registry.hpp"
#include "runtime/streams.hpp"

namespace gpusim {

enum class Wait : u8 { spinning, sleeping };

struct Runtime {
  Runtime();

  bool has_device(int device) const { return device >= 0 && device < devices; }
  // Follows every wait of the host for the device.
  void note_synchronisation(Wait wait = Wait::spinning);
  void synchronise(cudaStream_t stream);

  std::recursive_mutex mutex;  // a stream's host function may call the API again
  int devices;
  cudaError_t sticky_error;  // every call fails with this, once it is set
  Registry registry;
  Streams streams;
  Allocator allocator;
  Profile profile;
  u64 host_allocation_calls = 0;
  std::set<void*> host_allocations;  // from cudaHostAlloc, and not freed
};

Runtime& runtime();

inline thread_local cudaError_t last_error = cudaSuccess;

// Keeps the interpreter's CPU time apart from the program's.
class InterpreterTime {
 public:
  explicit InterpreterTime(Profile& profile);
  ~InterpreterTime();
  InterpreterTime(const InterpreterTime&) = delete;
  InterpreterTime& operator=(const InterpreterTime&) = delete;

 private:
  static inline thread_local int depth = 0;

  Profile& profile_;
  bool counted_;
  u64 start_;
};

// Runs the body of an entry point under the runtime's lock, and records its error.
// A body that returns nothing succeeds.
template <class Body>
cudaError_t api_call(Body body) {
  Runtime& state = runtime();
  const std::scoped_lock lock(state.mutex);
  const InterpreterTime time(state.profile);
  cudaError_t result = state.sticky_error;
  if (result == cudaSuccess) {
    if constexpr (std::is_void_v<decltype(body(state))>) {
      body(state);
    } else {
      result = body(state);
    }
  }
  if (result != cudaSuccess && result != cudaErrorNotReady) last_error = result;
  return result;
}

}  // namespace gpusim
