#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

void ToCoo(KernelContext& context) {
  const CsrPattern x(CheckedBatch(context));
  const int64_t rank = context.input(0).size();
  SetIndices(context, 0, context.output_shape(0), [=] __device__(int64_t i) {
    if (i % rank == rank - 1) return x.indices[i / rank];
    const int64_t row = RowOf(x.pointers, i / rank);
    return i % rank == rank - 2 ? row % x.rows : row / x.rows;
  });
  context.SetOutput(1, context.input(4));
}

void PointersToRows(KernelContext& context) {
  const Indices pointers = IndexInput(context, 0);
  CheckPointers(context, pointers, context.output_shape(0)[0]);
  SetIndices(context, 0, context.output_shape(0),
             [=] __device__(int64_t k) { return RowOf(pointers, k); });
}

const KernelRegistration kCsrStructureKernels[] = {
    OnDevice(kPrimCSR2COO, PointersToRows),
    OnDevice(kPrimCSRSparseMatrixToSparseTensor, ToCoo),
};

}  // namespace
}  // namespace sporadic::gpu
