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

const KernelRegistration kCsrMatMulKernels[] = {
    OnDevice(kPrimCSRMV, MakeKernel<CsrProduct>()),
    OnDevice(kPrimCSRMM, MakeKernel<CsrProduct>()),
};

}  // namespace
}  // namespace sporadic::gpu
