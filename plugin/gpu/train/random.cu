#include <sporadic/ops/train.h>

#include "algorithms/uniform_tiles.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

void Choose(KernelContext& context, Ints sums) {
  const Span<int64_t> out = Out<int64_t>(context.AllocateOutput(0));
  const auto choose = [=] __device__(int64_t first, const double* tile, int64_t size) {
    for (int64_t i = 0; i < size; ++i)
      out[first + i] = RowOf(sums, Lottery::Draw(tile[i], sums[sums.size() - 1]));
  };
  ForEachUniformTile<double>(context, StreamOf(context), out.size(), 0, choose);
}

class WeightedChoice final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    is_constant_ = AreConstant(context.node(), {0});
  }

  void Launch(KernelContext& context) const override {
    if (!is_constant_) return Choose(context, CumulativeWeights(context));
    Choose(context,
           In<int64_t>(kept_.Get([&] { return Lasting(context, CumulativeWeights(context)); })));
  }

 private:
  bool is_constant_ = false;
  Prepared<Tensor> kept_;
};

const KernelRegistration kRandomChoiceKernel(kPrimRandomChoice, backend::kName,
                                             MakeKernel<WeightedChoice>());

}  // namespace
}  // namespace sporadic::gpu
