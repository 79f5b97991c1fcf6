// The entry points that only nvcc's generated code calls.
#include "runtime/runtime.hpp"

using namespace gpusim;

namespace {

// What stands between <<< and >>>.
struct LaunchConfiguration {
  dim3 grid;
  dim3 block;
  size_t shared;
  cudaStream_t stream;
};

// A stack, since working out one launch's arguments may launch another kernel.
thread_local std::vector<LaunchConfiguration> configurations;

void register_name(void** binary, const void* host_address, const char* name) {
  const std::scoped_lock lock(runtime().mutex);
  runtime().registry.add_name(reinterpret_cast<Registry::Binary*>(binary), host_address, name);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): nvcc chose these names.
extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  const std::scoped_lock lock(runtime().mutex);
  return reinterpret_cast<void**>(runtime().registry.add_binary(wrapper));
}

void __cudaRegisterFatBinaryEnd(void**) {}

void __cudaUnregisterFatBinary(void**) {}

char __cudaInitModule(void**) { return 1; }

void __cudaRegisterFunction(void** binary, const char* host_address, char*, const char* name, int,
                            void*, void*, void*, void*, int*) {
  register_name(binary, host_address, name);
}

void __cudaRegisterVar(void** binary, char* host_address, char*, const char* name, int, size_t, int,
                       int) {
  register_name(binary, host_address, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations.push_back({grid, block, shared, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared,
                                       cudaStream_t* stream) {
  const LaunchConfiguration& top = configurations.back();
  *grid = top.grid;
  *block = top.block;
  *shared = top.shared;
  *stream = top.stream;
  configurations.pop_back();
  return cudaSuccess;
}

// A kernel's handle is simply its host address.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* host_address) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(host_address));
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** args,
                               size_t shared, cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, args, shared, stream);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
