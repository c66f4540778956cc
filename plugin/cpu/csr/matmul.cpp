#include <sporadic/ops/csr.h>

#include "algorithms/sparse_factor.h"
#include "fusion/products.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

class CsrProduct final : public KernelMod {
 public:
  void Init(const InitContext& context) override { matrix_.Init(context.node(), {0, 1, 2, 3}); }

  void Launch(KernelContext& context) const override {
    const auto read = [&] {
      CheckPointers(context, IndexInput(context, 0), context.input(1).size());
      return SparseRows{IndexInput(context, 0), IndexInput(context, 1), context.input(2)};
    };
    matrix_.Multiply(context, read, context.input(4));
  }

 private:
  SparseFactor matrix_;
};

const KernelRegistration kCsrMatMulKernels[] = {
    {kPrimCSRMV, kCpu, MakeKernel<CsrProduct>()},
    {kPrimCSRMM, kCpu, MakeKernel<CsrProduct>()},
    {kPrimFusedCSRMM, kCpu, MakeKernel<CsrProduct>()},
};

}  // namespace
}  // namespace sporadic::cpu
