#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// A scalar `values` serves every entry. Of duplicates, only the last is written.
void Scatter(KernelContext& context, Coordinates x, const Tensor& values, Tensor& dense) {
  const Sorted sorted = SortPairs(context, Offsets(context, x, dense.shape(), x.rank),
                                  Iota(context, x.size), BitsBelow(dense.size()));
  const int64_t step = values.rank();
  const Elements in(values);
  const Elements out(dense);
  ForEach(context, x.size, [=] __device__(int64_t i) {
    if (i + 1 == x.size || sorted.keys[i + 1] != sorted.keys[i])
      out.Set(sorted.keys[i], in, sorted.values[i] * step);
  });
}

void ToDense(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  Tensor& dense = context.AllocateOutput(0);
  Clear(context, dense);
  Scatter(context, x, context.input(1), dense);
}

void ToDenseV2(KernelContext& context) {
  const Coordinates x =
      CheckedCoordinates(context, "indices", context.input(0), DimsIn(context.input(1)));
  if (AttrOf<bool>(context, "validate_indices")) CheckCanonical(context, "indices", x);
  Tensor& dense = context.AllocateOutput(0);
  TakeInto(context, context.input(3), dense, [] __device__(int64_t) { return 0; });
  Scatter(context, x, context.input(2), dense);
}

void RefuseZeroDivisor(KernelContext& context, const Tensor& divisors, const Shape& shape,
                       Ints offsets) {
  const Unravel unravel(context, shape);
  ReportZero(context, divisors);
  RefuseIfReported(context,
                   "x2[" + Placeholders(shape.rank()) + "] is zero, and would divide entry {}",
                   [=] __device__(int64_t n, Numbers numbers) {
                     for (int64_t d = 0; d < unravel.dims.size(); ++d)
                       numbers(unravel(offsets[n], d));
                     numbers(n);
                   });
}

template <Operation kOperation>
void Cwise(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Tensor& dense = context.input(3);
  const Ints offsets = Offsets(context, x, dense.shape(), x.rank);
  Tensor& y = context.AllocateOutput(0);
  Take(context, dense, offsets, y);
  if (kOperation == Operation::kDivide) RefuseZeroDivisor(context, y, dense.shape(), offsets);
  Combine(context, kOperation, context.input(1), y);
}

void DenseAdd(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  Tensor& y = context.AllocateOutput(0);
  context.stream().Copy(context.input(3), y);
  AddAt(context, Offsets(context, x, y.shape(), x.rank), context.input(1), y);
}

const KernelRegistration kCooDenseKernels[] = {
    OnGpu(kPrimSparseToDense, ToDense),
    OnGpu(kPrimSparseToDenseV2, ToDenseV2),
    OnGpu(kPrimSparseDenseCwiseAdd, Cwise<Operation::kAdd>),
    OnGpu(kPrimSparseDenseCwiseMul, Cwise<Operation::kMultiply>),
    OnGpu(kPrimSparseDenseCwiseDiv, Cwise<Operation::kDivide>),
    OnGpu(kPrimSparseTensorDenseAdd, DenseAdd),
};

}  // namespace
}  // namespace sporadic::gpu
