#include <sporadic/ops/train.h>

#include "algorithms/uniform_tiles.h"
#include "kernels.h"
#include "unified/random.h"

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

// Ever more are drawn at once, until enough of them are the first of their class.
int64_t DrawDistinct(KernelContext& context, RandomStream stream, LogUniform law,
                     Span<int64_t> samples) {
  for (int64_t count = 2 * law.samples;; count *= 2) {
    const Ints draws =
        Tabulate(context, count, [=] __device__(int64_t i) { return DrawClass(stream, law, i); });
    const SortedPairs sorted =
        SortPairs(context, draws, Iota(context, count), BitsBelow(law.range));
    const Ints firsts = Select(context, count, [=] __device__(int64_t i) {
      return sorted.values[FindKey(sorted.keys, draws[i])] == i;
    });
    if (firsts.size() < law.samples) continue;
    Generate(context, samples, [=] __device__(int64_t i) { return draws[firsts[i]]; });
    return ReadIndex(context, firsts, law.samples - 1) + 1;
  }
}

}  // namespace sporadic::gpu
