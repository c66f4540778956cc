#include <sporadic/internal/prepared.h>
#include <sporadic/ops/train.h>

#include <array>

#include "algorithms/counted.h"
#include "algorithms/hash_tables.h"
#include "algorithms/uniform_tiles.h"
#include "kernels.h"
#include "unified/random.h"

namespace sporadic::cpu {
namespace {

class WeightedChoice final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    is_constant_ = AreConstant(context.node(), {0});
  }

  void Launch(KernelContext& context) const override {
    constexpr int64_t kSearchCost = 8;
    const auto choose = [sums = Weights(context),
                         out = MutableData<int64_t>(context.AllocateOutput(0))](
                            int64_t first, const double* tile, int64_t size) {
      FindClasses(sums, tile, size, out + first);
    };
    ForEachUniformTile<double>(context, StreamOf(context), context.output(0).size(), kSearchCost,
                               choose);
  }

 private:
  /// The binary searches go level by level, so that their loads overlap, and without branches.
  static void FindClasses(Pointers sums, const double* uniforms, int64_t count, int64_t* classes) {
    std::array<int64_t, kUniformsPerTile> drawn;
    for (int64_t i = 0; i < count; ++i) drawn[i] = Lottery::Draw(uniforms[i], sums.back());
    std::fill_n(classes, count, 0);
    for (int64_t left = RowCount(sums); left > 1; left -= left / 2) {
      for (int64_t i = 0; i < count; ++i)
        classes[i] += left / 2 * static_cast<int64_t>(sums[classes[i] + left / 2] <= drawn[i]);
    }
  }

  Pointers Weights(KernelContext& context) const {
    if (!is_constant_) return CumulativeWeights(context);
    return kept_.Get([&] {
      const Pointers sums = CumulativeWeights(context);
      return CountedVector<int64_t>(sums.begin(), sums.end(), context.lasting_memory());
    });
  }

  bool is_constant_ = false;
  Prepared<CountedVector<int64_t>> kept_;
};

const KernelRegistration kRandomChoiceKernel(kPrimRandomChoice, kCpu, MakeKernel<WeightedChoice>());

}  // namespace

int64_t DrawDistinct(KernelContext& context, RandomStream stream, LogUniform law,
                     Span<int64_t> samples) {
  KeySet<int64_t> seen(law.samples, context.working_memory());
  int64_t tries = 0;
  for (Heartbeat beat(context); std::ssize(seen) < law.samples; ++tries, beat(kDrawCost))
    seen.insert(samples[seen.size()] = DrawClass(stream, law, tries));
  return tries;
}

}  // namespace sporadic::cpu
