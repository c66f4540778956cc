#pragma once

// What most kernels use.

#include "algorithms/arithmetic.h"
#include "algorithms/working.h"

namespace sporadic::gpu {

/// For every form of `primitive` without strings. A kernel is a plain function, as nvcc restricts
/// the lambdas of methods.
inline KernelRegistration OnGpu(PrimitivePtr primitive,
                                std::function<void(KernelContext&)> launch) {
  return {primitive,
          backend::kName,
          MakeKernel(std::move(launch)),
          {TypeRule{dtypes::kAll - DType::kString}}};
}

}  // namespace sporadic::gpu
