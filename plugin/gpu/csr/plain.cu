#include <sporadic/ops/csr.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

void Product(KernelContext& context) {
  const SparseRows matrix{IndexInput(context, 0), IndexInput(context, 1), context.input(2)};
  CheckPointers(context, matrix.pointers, matrix.columns.size());
  MultiplyRows(context, matrix, context.input(4), context.AllocateOutput(0));
}

void PointersToRows(KernelContext& context) {
  const Indices pointers = IndexInput(context, 0);
  CheckPointers(context, pointers, context.output_shape(0)[0]);
  SetIndices(context, 0, context.output_shape(0),
             [=] __device__(int64_t k) { return RowOf(pointers, k); });
}

const KernelRegistration kCsrPlainKernels[] = {
    OnDevice(kPrimCSRMV, Product),
    OnDevice(kPrimCSRMM, Product),
    OnDevice(kPrimCSR2COO, PointersToRows),
};

}  // namespace
}  // namespace sporadic::gpu
