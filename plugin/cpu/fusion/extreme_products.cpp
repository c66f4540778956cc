#include <sporadic/ops/gnn.h>
#include <sporadic/rewrite.h>

#include "algorithms/row_extremes.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// The expansion of `SpMM` holds a row for each entry if it takes a maximum or a minimum.
const Primitive& FusedSpMM() {
  static const Primitive definition = [] {
    Primitive fused = *kPrimSpMM;
    fused.name = "FusedSpMM";
    fused.expand = nullptr;
    return fused;
  }();
  return definition;
}
constexpr PrimitivePtr kPrimFusedSpMM(FusedSpMM);

void FindExtremeProducts(KernelContext& context) {
  const Tensor& values = context.input(2);
  const RowGather gather{.pointers = IndexInput(context, 0),
                         .sources = IndexInput(context, 1),
                         .source_bound = kMatrixColumns,
                         .weights = values.data(),
                         .heads = values.rank() == 2 ? values.dim(1) : 1};
  CheckPointers(context, gather.pointers, gather.sources.size());
  GatherExtremes(
      context,
      AttrOf<std::string>(context, "reduce") == "max" ? Function::kMaximum : Function::kMinimum,
      gather, context.input(4), nullptr, context.AllocateOutput(0));
}

void FuseExtremeProducts(RewriteContext& context) {
  const Match product = context.result().Of(kPrimSpMM);
  const auto reduces = [&](const char* how) { return product.With("reduce", std::string(how)); };
  if ((reduces("max") || reduces("min")) && kWorkingFloats.contains(product.dtype()))
    context.Replace(context.graph()
                        .Apply(kPrimFusedSpMM, context.node().inputs, context.node().attrs)
                        .output());
}

const KernelRegistration kExtremeProductsKernel = OnDevice(kPrimFusedSpMM, FindExtremeProducts);
const RewriteRegistration kExtremeProductsRule({"extreme products", Stage::kRaise, kCpu,
                                                FuseExtremeProducts});

}  // namespace
}  // namespace sporadic::cpu
