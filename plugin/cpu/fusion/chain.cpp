#include "algorithms/chain.h"

#include <sporadic/internal/elementwise.h>
#include <sporadic/ops.h>

#include <sporadic/internal/chains.h>
#include "fusion/products.h"
#include "kernels.h"

// Elementwise steps, run a tile at a time. If they add a bias and the like to a product, they join
// that product.

namespace sporadic::cpu {
namespace {

template <const PrimitivePtr& kProduct>
const Primitive& FusedProduct() {
  static const Primitive definition = WithChain(*kProduct);
  return definition;
}

class ChainKernel final : public KernelMod {
 public:
  void Init(const InitContext& context) override { chain_ = Chain(context.node()); }

  void Launch(KernelContext& context) const override {
    Tensor& result = context.AllocateOutputOverInput(0);
    if (result.size() == 0) return;
    const NumberReader x(context.input(0), result.shape());
    const ChainRun steps(chain_, context, result);
    ForEachTile(context, result.size(), [&](int64_t begin, int64_t count) {
      Tile buffer;
      steps.ApplyToTile(x.Read(begin, count, buffer), begin, count);
    });
  }

 private:
  Chain chain_;
};

std::optional<PrimitivePtr> FusedFormOf(const Match& product) {
  if (product.Of(kPrimMatMul)) return kPrimFusedMatMul;
  if (product.Of(kPrimCSRMM)) return kPrimFusedCSRMM;
  if (product.Of(kPrimSparseTensorDenseMatmul)) return kPrimFusedSparseTensorDenseMatmul;
  return std::nullopt;
}

void FuseChain(RewriteContext& context) {
  const std::vector<Link> whole = TraceChain(context.result());
  if (whole.empty()) return;
  std::span<const Link> chain = whole;
  const Match start = chain.front().before();
  if (const auto fused = FusedFormOf(start.Used(1))) {
    const auto has_bias = [&](const Link& link) { return IsBias(link.operand(), start.shape()); };
    const auto rest = std::ranges::find_if_not(chain, has_bias);
    if (rest == chain.end()) {
      return context.Replace(
          AddWithChain(*fused, start.node()->inputs, start.node()->attrs, chain));
    }
    chain = {rest, chain.end()};  // The steps before those join the product in their turn.
  }
  if (chain.size() < 2) return;
  context.Replace(AddWithChain(kPrimFusedElementwise, {chain.front().before().value()}, {}, chain));
}

const KernelRegistration kChainKernel(kPrimFusedElementwise, kCpu, MakeKernel<ChainKernel>());
// It would take the steps within any other pattern, so it comes last.
const RewriteRegistration kChainRule({"chain", Stage::kFuse, kCpu, FuseChain, -2});

}  // namespace

constinit const PrimitivePtr kPrimFusedMatMul(FusedProduct<kPrimMatMul>);
constinit const PrimitivePtr kPrimFusedCSRMM(FusedProduct<kPrimCSRMM>);
constinit const PrimitivePtr kPrimFusedSparseTensorDenseMatmul(
    FusedProduct<kPrimSparseTensorDenseMatmul>);

}  // namespace sporadic::cpu
