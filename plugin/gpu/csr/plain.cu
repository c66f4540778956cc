#include <sporadic/ops/csr.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

class CsrProduct final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    is_constant_ = AreConstant(context.node(), {0});
  }

  void Launch(KernelContext& context) const override {
    GatherRows(context,
               {.pointers = IndexInput(context, 0),
                .sources = IndexInput(context, 1),
                .source_bound = kMatrixColumns,
                .weights = AsWeights(context, context.input(2)),
                .checks_pointers = true,
                .kept_tiles = is_constant_ ? &tiles_ : nullptr},
               context.input(4), context.AllocateOutput(0));
  }

 private:
  bool is_constant_ = false;
  Prepared<KeptTiles> tiles_;
};

void PointersToRows(KernelContext& context) {
  const Indices pointers = IndexInput(context, 0);
  CheckPointers(context, pointers, context.output_shape(0)[0]);
  SetIndices(context, 0, context.output_shape(0),
             [=] __device__(int64_t k) { return RowOf(pointers, k); });
}

const KernelRegistration kCsrPlainKernels[] = {
    OnDevice(kPrimCSRMV, MakeKernel<CsrProduct>()),
    OnDevice(kPrimCSRMM, MakeKernel<CsrProduct>()),
    OnDevice(kPrimCSR2COO, PointersToRows),
};

}  // namespace
}  // namespace sporadic::gpu
