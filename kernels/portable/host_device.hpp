#pragma once

// The headers in this folder are plain C++ that the kernels and the host share.
#ifdef __CUDACC__
#define TENON_HOST_DEVICE __host__ __device__
#else
#define TENON_HOST_DEVICE
#endif
