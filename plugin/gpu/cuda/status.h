#pragma once

#include <cuda_runtime.h>

#include <string>

#include "backend.h"

namespace sporadic::gpu::backend {

inline void Expect(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next launch would report it again.
  throw Error("cannot " + std::string(action) + ": " + cudaGetErrorString(status),
              status == cudaErrorMemoryAllocation ? ErrorKind::kLimit : ErrorKind::kInternal);
}

/// For what can be reported to no one, such as letting go at the end of the process.
inline bool Succeeds(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

inline cudaStream_t StreamOf(Handle stream) { return static_cast<cudaStream_t>(stream); }

}  // namespace sporadic::gpu::backend
