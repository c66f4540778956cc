#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// Gives the pointers and columns of `x`'s entries, and returns their order.
Ints SetPatternOf(KernelContext& context, Coordinates x, const Shape& dims) {
  const Shape outer = Leading(dims, x.rank - 1);
  const Groups rows = GroupByKey(context, Offsets(context, x, outer, outer.rank()), outer.size());
  const Ints columns =
      Tabulate(context, x.size, [=] __device__(int64_t i) { return x(rows.order[i], x.rank - 1); });
  SetPattern(context, {x.rank == 3 ? dims[0] : 1, dims[x.rank - 2], dims[x.rank - 1], rows.pointers,
                       columns});
  return rows.order;
}

void FromCoo(KernelContext& context) {
  TakeOutput(context, 4, context.input(1),
             SetPatternOf(context, CheckedCoo(context), DimsIn(context.input(2))));
}

void FromDense(KernelContext& context) {
  const Tensor& dense = context.input(0);
  const Coordinates x = CheckedCoordinates(context, "indices", context.input(1), dense.shape());
  const Ints order = SetPatternOf(context, x, dense.shape());
  const Ints offsets = Offsets(context, x, dense.shape(), x.rank);
  TakeInto(context, dense, context.AllocateOutput(4),
           [=] __device__(int64_t i) { return offsets[order[i]]; });
}

void ToCoo(KernelContext& context) {
  const CsrPattern x = CheckedBatch(context).pattern;
  const int64_t rank = context.input(0).size();
  SetIndices(context, 0, context.output_shape(0), [=] __device__(int64_t i) {
    if (i % rank == rank - 1) return x.indices[i / rank];
    const int64_t row = RowOf(x.pointers, i / rank);
    return i % rank == rank - 2 ? row % x.rows : row / x.rows;
  });
  context.SetOutput(1, context.input(4));
}

void BatchToDense(KernelContext& context) {
  const CsrPattern x = CheckedBatch(context).pattern;
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  Clear(context, y);
  AddAt(context, Offsets(context, x, x.rows * x.columns, x.columns, 1), context.input(4), y);
}

void CountEntries(KernelContext& context) {
  const CsrPattern x = CheckedBatch(context).pattern;
  SetIndices(context, 0, {x.batch}, [=] __device__(int64_t b) {
    return x.pointers[(b + 1) * x.rows] - x.pointers[b * x.rows];
  });
}

void TransposeBatch(KernelContext& context) {
  const Transposition transposed = Transpose(context, CheckedBatch(context).pattern);
  SetPattern(context, transposed.pattern);
  Tensor& values = context.AllocateOutput(4);
  Take(context, context.input(4), transposed.order, values);
  if (AttrOf<bool>(context, "conjugate")) Conjugate(context, values);
}

const KernelRegistration kCsrStructureKernels[] = {
    OnGpu(kPrimSparseTensorToCSRSparseMatrix, FromCoo),
    OnGpu(kPrimDenseToCSRSparseMatrix, FromDense),
    OnGpu(kPrimCSRSparseMatrixToSparseTensor, ToCoo),
    OnGpu(kPrimCSRSparseMatrixToDense, BatchToDense),
    OnGpu(kPrimSparseMatrixNNZ, CountEntries),
    OnGpu(kPrimSparseMatrixTranspose, TransposeBatch),
};

}  // namespace
}  // namespace sporadic::gpu
