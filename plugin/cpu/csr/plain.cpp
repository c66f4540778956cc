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

void PointersToRows(KernelContext& context) {
  const Pointers pointers =
      CheckedPointers(context, IndexInput(context, 0), context.output_shape(0)[0]);
  ForEachRun(context, pointers,
             [rows = AllocateIndices(context, 0)](int64_t row, int64_t begin, int64_t end) {
               rows.Fill(begin, end, row);
             });
}

const KernelRegistration kCsrPlainKernels[] = {
    {kPrimCSRMV, kCpu, MakeKernel<CsrProduct>()},
    {kPrimCSRMM, kCpu, MakeKernel<CsrProduct>()},
    {kPrimFusedCSRMM, kCpu, MakeKernel<CsrProduct>()},
    {kPrimCSR2COO, kCpu, MakeKernel(PointersToRows)},
};

}  // namespace
}  // namespace sporadic::cpu
