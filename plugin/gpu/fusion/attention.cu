#include <sporadic/internal/attention.h>
#include <sporadic/internal/links.h>

#include "kernels.h"

// Fused attention checks and groups its pattern once, and keeps the scores in one buffer.

namespace sporadic::gpu {
namespace {

template <class Float>
struct StepWithNumber {
  Function function;
  bool is_operand_first;
  Float number;
  Span<const Float> operand;  ///< If it has an element, that stands for `number`.
};

template <class Float>
void ScaleScores(KernelContext& context, std::span<const ChainStep> chain, Span<Float> scores) {
  const size_t operands = context.node().inputs.size() - 1;
  std::vector<StepWithNumber<Float>> listed;
  for (const auto& [applied, input, is_operand_first] : chain) {
    listed.push_back(
        {applied.function, is_operand_first, static_cast<Float>(applied.operand.value_or(0)),
         input ? In<Float>(context.input(operands, *input - 1)) : Span<const Float>()});
  }
  const Span<const StepWithNumber<Float>> steps = Upload(context, listed);
  Generate(context, scores, [=] __device__(int64_t k) {
    Float score = scores[k];
    for (int64_t s = 0; s < steps.size(); ++s) {
      const StepWithNumber<Float> step = steps[s];
      const Float other = step.operand.empty() ? step.number : step.operand[0];
      score = Apply(step.function, step.is_operand_first ? other : score,
                    step.is_operand_first ? score : other);
    }
    return score;
  });
}

class Attention final : public KernelMod {
 public:
  void Init(const InitContext& context) override { chain_ = StepsOf(context.node()); }

  void Launch(KernelContext& context) const override {
    const auto [rows, columns, a, b, dense] = CheckedAttention(context);
    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    Tensor scores = ScratchTensor(context, a.dtype(), {columns.size()});
    DotRows(context, PairsOfEntries(context, rows, columns), a, b, scores);
    if (!chain_.empty()) {
      DispatchNumber<kWorkingFloats>(
          scores.dtype(), [&]<class Float>() { ScaleScores(context, chain_, Out<Float>(scores)); });
    }
    Softmax(context, rows, scores, scores);
    GatherRows(context, {.pointers = rows, .sources = columns, .weights = scores.data()}, dense,
               result);
  }

 private:
  std::vector<ChainStep> chain_;
};

const RewriteRegistration kAttentionRule({"attention", Stage::kFuse, backend::kName,
                                          FuseAttention});
const KernelRegistration kAttentionKernels[] = {
    OnDevice(kPrimFusedSparseAttention, MakeKernel<Attention>()),
    OnDevice(kPrimFusedCSRAttention, MakeKernel<Attention>()),
};

}  // namespace
}  // namespace sporadic::gpu
