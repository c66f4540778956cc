#pragma once

#include "algorithms/coordinates.h"
#include "algorithms/row_gather.h"

// Arithmetic on flat tensors of one numeric dtype. Integers wrap.

namespace sporadic::gpu {

enum class Operation : uint8_t { kAdd, kMultiply, kDivide };

/// `right[i] = left[i] op right[i]`, or with a `left` of one element, `left[0] op right[i]`. The
/// caller has refused integer divisors of zero.
void Combine(KernelContext& context, Operation operation, const Tensor& left, Tensor& right);
/// Reports the first zero, for `RefuseIfReported`.
void ReportZero(KernelContext& context, const Tensor& tensor);

/// `tensor` with `Unrounded` elements, until the launch ends.
Tensor AsUnrounded(KernelContext& context, const Tensor& tensor);

/// Leaves real numbers as they are.
void Conjugate(KernelContext& context, Tensor& tensor);
/// Swaps the last two dims of `from`, into `to`.
void TransposeDense(KernelContext& context, const Tensor& from, Tensor& to);
/// The same into scratch memory, and conjugated if asked.
Tensor TransposedDense(KernelContext& context, const Tensor& matrices, bool conjugate);

/// Adds each of `values` to the element of `dense` at its offset.
void AddAt(KernelContext& context, Ints offsets, const Tensor& values, Tensor& dense);
/// The softmax of each row of `logits`, which are floats. `result` may be `logits`.
void Softmax(KernelContext& context, Indices rows, const Tensor& logits, Tensor& result);

}  // namespace sporadic::gpu
