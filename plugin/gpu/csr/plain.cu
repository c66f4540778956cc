#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

constexpr const char* kColumns = "the columns of the matrix";

/// The positions that the first two inputs give, with the dims in the fourth.
CsrPattern CheckedPattern(KernelContext& context) {
  const CsrPattern x{1, context.input(0).size() - 1, context.input(3).integer(1), context.input(0),
                     context.input(1)};
  CheckPointers(context, "indptr", x.pointers, x.entries());
  CheckInRange(context, "indices", x.indices, {x.columns, kColumns});
  return x;
}

void Product(KernelContext& context) {
  CheckPointers(context, "indptr", context.input(0), context.input(1).size());
  GatherRows(context, {context.input(0), context.input(1), AsWeights(context, context.input(2))},
             context.input(4), context.AllocateOutput(0), {"indices", kColumns});
}

void ReduceSum(KernelContext& context) {
  const CsrPattern x = CheckedPattern(context);
  GatherRows(context, {x.pointers, Iota(context, x.entries())}, context.input(2),
             context.AllocateOutput(0));
}

/// Gives the output: for each entry, its block of `dense`, which is broadcast to the matrix.
Tensor& GatherBlocks(KernelContext& context, const Tensor& dense) {
  const CsrPattern x = CheckedPattern(context);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return y;
  const Shape strides = BroadcastStrides(dense.shape(), y.rank() + 1);
  const Ints starts = Offsets(context, x, 0, strides[0], strides[1]);
  const Ints within =
      OffsetsOfAll(context, Shape(std::span(y.shape().begin() + 1, y.shape().end())),
                   Shape(std::span(strides.begin() + 2, strides.end())));
  TakeInto(context, dense, y, [=] __device__(int64_t i) {
    return starts[i / within.size()] + within[i % within.size()];
  });
  return y;
}

void Gather(KernelContext& context) { GatherBlocks(context, context.input(2)); }

void Mul(KernelContext& context) {
  Combine(context, Operation::kMultiply, context.input(2), GatherBlocks(context, context.input(4)));
}

void Div(KernelContext& context) {
  Tensor& y = GatherBlocks(context, context.input(4));
  if (dtypes::kInteger.contains(y.dtype())) {
    const Unravel unravel(context, y.shape());
    ReportZero(context, y);
    RefuseIfReported(
        context,
        "dense_tensor is zero where it would divide values[" + Placeholders(y.rank()) + "]",
        [=] __device__(int64_t i, Numbers numbers) {
          for (int64_t d = 0; d < unravel.dims.size(); ++d) numbers(unravel(i, d));
        });
  }
  Combine(context, Operation::kDivide, context.input(2), y);
}

void PointersToRows(KernelContext& context) {
  const Indices pointers = context.input(0);
  CheckPointers(context, "indptr", pointers, context.output_shape(0)[0]);
  SetIndices(context, 0, context.output_shape(0),
             [=] __device__(int64_t k) { return RowOf(pointers, k); });
}

void RowsToPointers(KernelContext& context) {
  const Indices rows = context.input(0);
  CheckSortedInRange(context, "row_indices", rows,
                     {context.input(1).integer(0), "the value of height"});
  SetIndices(context, 0, context.output_shape(0),
             [=] __device__(int64_t row) { return CountBelow(rows, row); });
}

const KernelRegistration kCsrPlainKernels[] = {
    OnGpu(kPrimCSRMV, Product),
    OnGpu(kPrimCSRMM, Product),
    OnGpu(kPrimCSRReduceSum, ReduceSum),
    OnGpu(kPrimCSRGather, Gather),
    OnGpu(kPrimCSRMul, Mul),
    OnGpu(kPrimCSRDiv, Div),
    OnGpu(kPrimCSR2COO, PointersToRows),
    OnGpu(kPrimCOO2CSR, RowsToPointers),
};

}  // namespace
}  // namespace sporadic::gpu
