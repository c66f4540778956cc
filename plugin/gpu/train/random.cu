#include <sporadic/ops/train.h>

#include "algorithms/uniform_tiles.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// `numbers` in memory that outlasts the run. Waits.
Tensor KeptOnDevice(KernelContext& context, Ints numbers) {
  const Shape shape{numbers.size()};
  Tensor kept =
      Tensor::Adopt(DType::kInt64, shape,
                    TheMemory().Allocate(Tensor::BufferSize(DType::kInt64, shape)), TheMemory());
  Generate(context, Out<int64_t>(kept), [=] __device__(int64_t i) { return numbers[i]; });
  context.stream().Synchronize();
  return kept;
}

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
  void Launch(KernelContext& context) const override {
    StreamOf(context);  // From here on, no other run is in this kernel.
    const bool is_constant = context.node().inputs[0][0].abstract().value.defined();
    if (!is_constant) return Choose(context, CumulativeWeights(context));
    if (!kept_.defined()) kept_ = KeptOnDevice(context, CumulativeWeights(context));
    Choose(context, In<int64_t>(kept_));
  }

 private:
  mutable Tensor kept_;  // The launches of a stateful node never overlap.
};

const KernelRegistration kRandomChoiceKernel(kPrimRandomChoice, backend::kName,
                                             MakeKernel<WeightedChoice>());

}  // namespace
}  // namespace sporadic::gpu
