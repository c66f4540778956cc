#pragma once

// What most kernels use.

#include "algorithms/arithmetic.h"

namespace sporadic::gpu {

/// For every form of `primitive` without strings.
inline KernelRegistration OnGpu(PrimitivePtr primitive, void (*launch)(KernelContext&)) {
  return {primitive, backend::kName, MakeKernel(launch), {TypeRule{dtypes::kAll - DType::kString}}};
}

/// A kernel is a plain function, as nvcc restricts the lambdas of methods. Beside a launch, this
/// look-up costs nothing.
template <class T>
const T& AttrOf(const KernelContext& context, const std::string& name) {
  return std::get<T>(context.node().attrs.at(name));
}

}  // namespace sporadic::gpu
