#pragma once

// Marks arithmetic that the CPU and CUDA kernels share. Such code may call constexpr functions of
// the standard library and <cmath>, but cannot throw or allocate.
#ifdef __CUDACC__
#define FOVEAL_HOST_DEVICE __host__ __device__
#else
#define FOVEAL_HOST_DEVICE
#endif
