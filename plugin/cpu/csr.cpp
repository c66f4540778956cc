#include <sporadic/internal/registry.h>
#include <sporadic/ops/csr.h>

#include "algorithms/row_gather.h"

namespace sporadic::cpu {
namespace {

class CsrProduct final : public KernelMod {
 public:
  void Launch(KernelContext& context) const override {
    const auto [indptr, indices, values, dense_shape, dense] = context.inputs<5>();
    const RowGather gather{.pointers = CheckedPointers(context, {"indptr", indptr}, indices.size()),
                           .sources = {"indices", indices},
                           .source_bound = "the columns of the matrix",
                           .weights = AsWeights(context, values)};
    GatherRows(context, gather, dense, context.AllocateOutput(0));
  }
};

const KernelRegistration kKernels[] = {
    {kPrimCSRMV, kCpu, MakeKernel<CsrProduct>()},
    {kPrimCSRMM, kCpu, MakeKernel<CsrProduct>()},
};

}  // namespace
}  // namespace sporadic::cpu
