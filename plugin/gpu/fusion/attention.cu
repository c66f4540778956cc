#include <sporadic/internal/attention.h>
#include <sporadic/internal/chains.h>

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
  void Init(const InitContext& context) override {
    const CNode& node = context.node();
    chain_ = StepsOf(node);
    is_constant_ = AreConstant(node, {0, 1}) &&
                   (node.primitive == kPrimFusedSparseAttention || AreConstant(node, {2, 3}));
  }

  void Launch(KernelContext& context) const override {
    const auto [a, b, dense] = AttentionOperands(context);
    const auto [rows, columns] = Pattern(context, a.dim(0), b.dim(0));
    Tensor& result = context.AllocateOutput(0);
    if (result.size() == 0) return;
    Tensor scores = ScratchTensor(context, a.dtype(), {columns.size()});
    DotRows(context, PairsOfEntries(context, rows, columns), a, b, scores);
    if (!chain_.empty()) {
      DispatchNumber<kWorkingFloats>(
          scores.dtype(), [&]<class Float>() { ScaleScores(context, chain_, Out<Float>(scores)); });
    }
    Softmax(context, rows, scores, scores);
    GatherRows(context,
               {.pointers = rows,
                .sources = columns,
                .weights = scores.data(),
                .kept_tiles = is_constant_ ? &tiles_ : nullptr},
               dense, result);
  }

 private:
  struct KeptPattern {
    Tensor rows;
    Tensor columns;
    int64_t a_rows;  ///< For which it was checked.
    int64_t b_rows;
  };

  AttentionPattern Pattern(KernelContext& context, int64_t a_rows, int64_t b_rows) const {
    if (!is_constant_ || context.output_shape(0).size() == 0)
      return CheckedAttentionPattern(context);
    const KeptPattern& kept = kept_.Get([&] {
      const auto [rows, columns] = CheckedAttentionPattern(context);
      return KeptPattern{Lasting(context, rows), Lasting(context, columns), a_rows, b_rows};
    });
    if (a_rows < kept.a_rows || b_rows < kept.b_rows) return CheckedAttentionPattern(context);
    return {In<int64_t>(kept.rows), kept.columns};
  }

  std::vector<ChainStep> chain_;
  bool is_constant_ = false;
  Prepared<KeptPattern> kept_;
  Prepared<KeptTiles> tiles_;
};

const RewriteRegistration kAttentionRule({"attention", Stage::kFuse, backend::kName,
                                          FuseAttention});
const KernelRegistration kAttentionKernels[] = {
    OnDevice(kPrimFusedSparseAttention, MakeKernel<Attention>()),
    OnDevice(kPrimFusedCSRAttention, MakeKernel<Attention>()),
};

}  // namespace
}  // namespace sporadic::gpu
