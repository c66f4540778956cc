#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

void Matmul(KernelContext& context) {
  Tensor& product = context.AllocateOutput(0);
  if (product.size() == 0) {  // It may yet have more rows than could be grouped.
    CheckedCoo(context);
    return;
  }
  const Tensor& dense = context.input(3);
  const SparseRows matrix = CheckedCooRows(context, AttrOf<bool>(context, "adjoint_st"));
  MultiplyRows(context, matrix,
               AttrOf<bool>(context, "adjoint_dt") ? TransposedDense(context, dense, true) : dense,
               product);
}

const KernelRegistration kCooMatmulKernel = OnDevice(kPrimSparseTensorDenseMatmul, Matmul);

}  // namespace
}  // namespace sporadic::gpu
