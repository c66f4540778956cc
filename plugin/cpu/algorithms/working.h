#pragma once

#include <sporadic/internal/scalar_math.h>

#include "algorithms/elements.h"

// Moving numbers into and out of their working types.

namespace sporadic::cpu {

using ConvertFunction = void (*)(const void* from, void* to, int64_t count);
/// `from` is a working dtype, or `to` is its working dtype.
ConvertFunction ChooseConvert(DType from, DType to);
void ConvertAll(const KernelContext& context, const Tensor& from, Tensor& to);

/// `tensor` in its working dtype, until the launch ends.
Tensor Widened(KernelContext& context, const Tensor& tensor);

/// Calls `fill(Tensor&)` to write `result` in its working dtype.
template <class Fill>
void WriteWidened(KernelContext& context, Tensor& result, const Fill& fill) {
  if (WorkingDType(result.dtype()) == result.dtype()) return fill(result);
  Tensor wide = ScratchTensor(context, WorkingDType(result.dtype()), result.shape());
  fill(wide);
  ConvertAll(context, wide, result);
}

}  // namespace sporadic::cpu
