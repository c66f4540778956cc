#pragma once

#include <algorithm>
#include <cstring>

#include "status.h"

namespace sporadic::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr int kBlockSize = 128;

/// Before a loop of a known length, whose arrays then stay in registers.
#define SPORADIC_UNROLL _Pragma("unroll")
#define SPORADIC_UNROLL_BY_4 _Pragma("unroll 4")
#define SPORADIC_KEEP_ROLLED _Pragma("unroll 1")

/// Host code that reaches this does not compile, even in a template.
[[gnu::error("device memory is read on the host")]] void HostAccess();

__host__ __device__ inline void CheckAccess(int64_t /*index*/, int64_t /*size*/) {
#ifndef __CUDA_ARCH__
  HostAccess();
#endif
}

/// Whether it has lowered the cell.
__device__ inline bool AtomicMin(int64_t* cell, int64_t value) {
  return value < *cell && value < atomicMin(reinterpret_cast<long long*>(cell), value);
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

/// `kCount` elements that the lanes of a warp share. `SyncWarp` orders their uses.
template <class T, int kCount>
__device__ T* WarpMemory() {
  __shared__ T cells[kBlockSize / kWarpSize][kCount];
  return cells[threadIdx.x / kWarpSize];
}
__device__ inline void SyncWarp() { __syncwarp(); }

namespace backend {

/// A body says so if it runs long and mostly waits for scattered loads. It is held to 64 registers,
/// so that more warps wait at once, and its blocks start in order, which keeps the cache warm.
template <class Body>
concept Gathers = Body::kGathers;

/// As a block is whole warps, and so is the stride, the lanes of a warp leave together.
template <class Body>
__global__ void __launch_bounds__(kBlockSize, Gathers<Body> ? 8 : 4)
    RunThreads(const int64_t* fault, int64_t count, Body body) {
  if (__any_sync(~0U, *fault != kNoFault)) return;
  const int64_t stride = gridDim.x * kBlockSize;
#pragma unroll 1
  for (int64_t i = blockIdx.x * kBlockSize + threadIdx.x; i < count; i += stride) body(i);
}

/// The command for `body(i)` with each i in [0, count), unless there is a `fault` by then. If the
/// lanes of a warp `cooperate`, `count` is whole warps.
template <class Body>
struct Launch {
  void operator()(Handle stream) const {
    constexpr int64_t kMostBlocks = int64_t{1} << (Gathers<Body> ? 22 : 14);
    const auto blocks = static_cast<unsigned>(std::min((count - 1) / kBlockSize + 1, kMostBlocks));
    RunThreads<<<blocks, kBlockSize, 0, StreamOf(stream)>>>(fault, count, body);
    Expect(cudaGetLastError(), "launch a kernel");
  }

  const int64_t* fault;
  int64_t count;
  bool cooperate;
  Body body;
};

}  // namespace backend
}  // namespace sporadic::gpu
