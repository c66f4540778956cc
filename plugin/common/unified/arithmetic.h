#pragma once

#include <sporadic/internal/accumulator.h>
#include <sporadic/internal/reduction.h>

#include "unified/indices.h"

// Moving and converting the flat elements of tensors, and arithmetic on them. Integers wrap. Only
// the functions that give an output take strings, and only on the CPU.

namespace sporadic::SPORADIC_DEVICE {

/// A writable tensor over memory that it does not own, so it must not become an output.
Tensor TensorAt(void* data, DType dtype, Shape shape);
/// Such a tensor in scratch memory.
Tensor ScratchTensor(KernelContext& context, DType dtype, Shape shape);

/// `to[i] = from[positions[i]]`. Per device.
void Take(KernelContext& context, const Tensor& from, Ints positions, Tensor& to);
/// The same, giving a vector output. Per device.
void TakeOutput(KernelContext& context, OutputId output, const Tensor& from, Ints positions);
/// `to[positions[i]] = from[i]`, for distinct positions. Per device.
void Put(KernelContext& context, const Tensor& from, Ints positions, Tensor& to);
/// Sets every element to zero. Per device.
void Clear(KernelContext& context, Tensor& tensor);
/// `to[i] = from[order[i]]`. Per device.
void Permute(KernelContext& context, const Tensor& from, Order order, Tensor& to);
/// Gives `values` in another order as an output.
void PermuteOutput(KernelContext& context, OutputId output, const Tensor& values, Order order);
/// `values` in another order, until the launch ends. It may be `values` itself.
Tensor Permuted(KernelContext& context, const Tensor& values, Order order);

/// Gives the first input as the output, in that one's shape.
inline void Relabel(KernelContext& context) {
  context.SetOutput(0, context.input(0).Reshape(context.output_shape(0)));
}

/// Leaves real numbers as they are. Per device.
void Conjugate(KernelContext& context, Tensor& tensor);
/// Swaps the last two dims of `from`, into `to`. Per device.
void TransposeDense(KernelContext& context, const Tensor& from, Tensor& to);
/// The conjugate transpose of each matrix, or just the transpose, until the launch ends.
Tensor TransposedDense(KernelContext& context, const Tensor& matrices, bool conjugate);

/// `from` has a working dtype, or `to` has its working dtype. Per device.
void ConvertAll(KernelContext& context, const Tensor& from, Tensor& to);
/// `tensor` in such a dtype, or in its working dtype, until the launch ends.
Tensor Converted(KernelContext& context, const Tensor& tensor, DType dtype);
Tensor Widened(KernelContext& context, const Tensor& tensor);
/// `tensor` with `Unrounded` elements, until the launch ends.
Tensor AsUnrounded(KernelContext& context, const Tensor& tensor);
/// `values` as the weights of a `RowGather` from a table of their dtype.
const void* AsWeights(KernelContext& context, const Tensor& values);

/// Calls `fill(Tensor&)` to write `result` in its working dtype.
template <class Fill>
void WriteWidened(KernelContext& context, Tensor& result, const Fill& fill) {
  if (WorkingDType(result.dtype()) == result.dtype()) return fill(result);
  Tensor wide = ScratchTensor(context, WorkingDType(result.dtype()), result.shape());
  fill(wide);
  ConvertAll(context, wide, result);
}

/// For sums and products: a signed integer goes as its unsigned twin, so that it wraps.
template <class Function>
void DispatchSummed(DType dtype, const Function& function) {
  DispatchNumber<kSummedDTypes>(SummedAs(dtype), function);
}

/// These take the types of `DispatchSummed`.
template <class T>
__device__ T Plus(T a, T b) {
  return static_cast<T>(Accumulator<T>(a) + Accumulator<T>(b));
}
template <class T>
__device__ T Times(T a, T b) {
  return static_cast<T>(Accumulator<T>(a) * Accumulator<T>(b));
}

enum class Operation : uint8_t { kAdd, kMultiply, kDivide };

/// `right[i] = left[i] op right[i]`. The caller has refused integer divisors of zero.
void Combine(KernelContext& context, Operation operation, const Tensor& left, Tensor& right);
Finding FindZero(KernelContext& context, const Tensor& tensor);

/// Row g of `sums` is the sum of the rows of `values` in group g. Per device.
void SumGroups(KernelContext& context, const Groups& groups, const Tensor& values, Tensor& sums);
/// Adds each of `values` to the element of `dense` at its offset. It may overwrite `offsets`. Per
/// device.
void AddAt(KernelContext& context, Span<int64_t> offsets, const Tensor& values, Tensor& dense);

/// Reduces the middle dim of `x`, which has elements of a working dtype, into scratch memory. The
/// order follows from the shape alone. Per device.
Tensor FoldAxis(KernelContext& context, Function function, Tensor x, AxisSplit split);
/// Row g of `result`, which has elements, reduces the rows of `values` in group g. It follows the
/// node's `NanRule`.
void FoldGroups(KernelContext& context, Function function, const Groups& groups,
                const Tensor& values, Tensor& result, Start start = Start::kNeutral);

/// The softmax of each row of `logits`, which are floats. `result` may be `logits`. Per device.
void Softmax(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result);
/// That along the last dim of `logits`, which has elements. Per device.
void SoftmaxOfLines(KernelContext& context, SoftmaxForm form, const Tensor& logits, Tensor& result);

}  // namespace sporadic::SPORADIC_DEVICE
