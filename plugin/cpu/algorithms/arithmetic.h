#pragma once

#include <sporadic/internal/accumulator.h>
#include <sporadic/kernel.h>

#include <optional>

#include "algorithms/radix_sort.h"

// Arithmetic on flat tensors of one numeric dtype. Integers wrap.

namespace sporadic::cpu {

/// As `Dispatch`, for sums and products: a signed integer goes as its unsigned twin.
template <class Function>
void DispatchSummed(DType dtype, const Function& function) {
  Dispatch<kSummedDTypes>(SummedAs(dtype), function);
}

/// These take the types of `DispatchSummed`.
template <class T>
T Plus(T a, T b) {
  return static_cast<T>(Accumulator<T>(a) + Accumulator<T>(b));
}
template <class T>
T Times(T a, T b) {
  return static_cast<T>(Accumulator<T>(a) * Accumulator<T>(b));
}

enum class Operation : uint8_t { kAdd, kMultiply, kDivide };

/// `right[i] = left[i] op right[i]`. The caller has refused integer divisors of zero.
void Combine(const KernelContext& context, Operation operation, const Tensor& left, Tensor& right);
std::optional<int64_t> FindZero(const KernelContext& context, const Tensor& tensor);

/// `tensor` with `Unrounded` elements, until the launch ends.
Tensor AsUnrounded(KernelContext& context, const Tensor& tensor);

/// Leaves real numbers as they are.
void Conjugate(const KernelContext& context, Tensor& tensor);
/// The conjugate transpose of each matrix, or just the transpose, until the launch ends.
Tensor TransposedDense(KernelContext& context, const Tensor& matrices, bool conjugate);

/// Row g of `sums` is the sum of the rows of `values` in group g.
void SumGroups(KernelContext& context, const Groups& groups, const Tensor& values, Tensor& sums);
/// Adds each of `values` to the element of `dense` at its offset. It overwrites `offsets`.
void AddAt(KernelContext& context, std::span<int64_t> offsets, const Tensor& values, Tensor& dense);

}  // namespace sporadic::cpu
