#include <sporadic/ops/coo.h>

#include "algorithms/sparse_factor.h"
#include "fusion/products.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

class Matmul final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    adjoints_ = {context.attr<bool>("adjoint_st"), context.attr<bool>("adjoint_dt")};
    matrix_.Init(context.node(), {0, 1, 2});
  }

  void Launch(KernelContext& context) const override {
    if (context.output_shape(0).size() == 0) {  // It may yet have more rows than could be grouped.
      CheckedCoo(context);
      context.AllocateOutput(0);
      return;
    }
    const Tensor& dense = context.input(3);
    matrix_.Multiply(
        context, [&] { return CheckedCooRows(context, adjoints_.sparse); },
        adjoints_.dense ? TransposedDense(context, dense, true) : dense);
  }

 private:
  ops::Adjoints adjoints_;
  SparseFactor matrix_;
};

const KernelRegistration kCooMatMulKernels[] = {
    {kPrimSparseTensorDenseMatmul, kCpu, MakeKernel<Matmul>()},
    {kPrimFusedSparseTensorDenseMatmul, kCpu, MakeKernel<Matmul>()},
};

}  // namespace
}  // namespace sporadic::cpu
