#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>

#include "backend.h"

namespace sporadic::gpu {

inline constexpr int kWarpSize = 32;

/// Host code that reaches this does not compile, even in a template.
[[gnu::error("device memory is read on the host")]] void HostAccess();

__host__ __device__ inline void CheckAccess(int64_t /*index*/, int64_t /*size*/) {
#ifndef __CUDA_ARCH__
  HostAccess();
#endif
}

__device__ inline void AtomicMin(int64_t* cell, int64_t value) {
  if (value < *cell) atomicMin(reinterpret_cast<long long*>(cell), value);
}
__device__ inline void AtomicMax(int64_t* cell, int64_t value) {
  if (value > *cell) atomicMax(reinterpret_cast<long long*>(cell), value);
}

/// The `value` of the lane `lane ^ mask`. Every lane of the warp must call it.
template <class T>
__device__ T ShuffleXor(T value, int mask) {
  int words[sizeof(T) / sizeof(int)];
  memcpy(words, &value, sizeof(T));
  for (int& word : words) word = __shfl_xor_sync(~0U, word, mask);
  memcpy(&value, words, sizeof(T));
  return value;
}

namespace backend {

inline constexpr int kBlockSize = 256;

void CheckLaunch();

/// As a block is whole warps, and so is the stride, the lanes of a warp leave the loop together.
template <class Body>
__global__ void __launch_bounds__(kBlockSize, 2)
    RunThreads(const int* has_failed, int64_t count, Body body) {
  if (*has_failed != 0) return;
  const int64_t stride = int64_t{gridDim.x} * kBlockSize;
  for (int64_t i = int64_t{blockIdx.x} * kBlockSize + threadIdx.x; i < count; i += stride) body(i);
}

/// Queues `body(i)` for each i in [0, count), unless `*has_failed` by then. If `shuffles`, `count`
/// is whole warps.
template <class Body>
void Launch(Handle stream, const int* has_failed, int64_t count, bool /*shuffles*/, Body body) {
  constexpr int64_t kMostBlocks = int64_t{1} << 22;
  const auto blocks = static_cast<unsigned>(std::min((count - 1) / kBlockSize + 1, kMostBlocks));
  RunThreads<<<blocks, kBlockSize, 0, static_cast<cudaStream_t>(stream)>>>(has_failed, count, body);
  CheckLaunch();
}

}  // namespace backend
}  // namespace sporadic::gpu
