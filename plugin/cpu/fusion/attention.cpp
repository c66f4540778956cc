#include <sporadic/internal/attention.h>

#include "algorithms/row_gather.h"
#include "kernels.h"
#include "simd/dots.h"
#include "simd/softmax.h"

// Fused attention makes two passes, each of which gathers from one table: the first takes a few
// rows at a time from their products to their softmax, and the second sums.

namespace sporadic::cpu {
namespace {

class Attention final : public KernelMod {
 public:
  void Init(const InitContext& context) override { chain_ = Chain(context.node()); }

  void Launch(KernelContext& context) const override {
    const auto [a, b, dense] = AttentionOperands(context);
    const auto [rows, columns] = CheckedAttentionPattern(context);
    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    Tensor scores = ScratchTensor(context, a.dtype(), {columns.size()});
    char* const out = MutableData<char>(scores);
    const ChainRun steps(chain_, context, scores);
    const DotsFunction dots = ChooseDots(a.dtype());
    const SoftmaxFunction softmax = ChooseSoftmax(a.dtype());

    const auto score_rows = [&](int64_t row, Pointers some) {
      std::array<int64_t, 2 * kTileSize> pairs;
      for (int64_t begin = some.front(); begin < some.back(); begin += kTileSize) {
        const int64_t count = std::min(kTileSize, some.back() - begin);
        for (int64_t i = 0; i < count; ++i) {
          while (rows[row + 1] <= begin + i) ++row;
          pairs[2 * i] = row;
          pairs[2 * i + 1] = columns[begin + i];
        }
        dots({a.data(), b.data(), a.dim(1), pairs.data(), out + begin * SizeOf(a.dtype())}, 0,
             count);
        steps.Apply(begin, count);
      }
      softmax(some, out, out, SoftmaxForm::kPlain);
    };
    ForEachRowRange(context, rows, score_rows, 8 + a.dim(1) / 8);
    GatherRows(
        context,
        {.pointers = rows, .sources = columns, .source_bound = kMatrixColumns, .weights = out},
        dense, result);
  }

 private:
  Chain chain_;
};

const RewriteRegistration kAttentionRule({"attention", Stage::kFuse, kCpu, FuseAttention});
const KernelRegistration kAttentionKernels[] = {
    {kPrimFusedSparseAttention, kCpu, MakeKernel<Attention>()},
    {kPrimFusedCSRAttention, kCpu, MakeKernel<Attention>()},
};

}  // namespace
}  // namespace sporadic::cpu
