#include <sporadic/internal/losses.h>

#include "kernels.h"
#include "simd/functions.h"

namespace sporadic::cpu {

void SumCrossEntropy(KernelContext& context, const Tensor& labels, const Tensor& log_probabilities,
                     Tensor& loss) {
  const int64_t width = log_probabilities.shape()[-1];
  Dispatch<kWorkingFloats>(loss.dtype(), [&]<class Float>() {
    const auto sum_line = [=, label = Data<Float>(labels),
                           chance = Data<Float>(log_probabilities)](int64_t line) {
      double sum = 0;
      for (int64_t k = line * width; k < (line + 1) * width; ++k)
        sum += Weighted(label[k], -chance[k]);
      return static_cast<Float>(sum);
    };
    Generate(context, Out<Float>(loss), sum_line, width);
  });
}

void WriteSigmoidLosses(KernelContext& context, const Tensor& logits, const Tensor& labels,
                        Tensor& loss) {
  constexpr int64_t kElementCost = 4;
  const MapFunction softplus = ChooseMap(Function::kSoftplus, logits.dtype());
  Dispatch<kWorkingFloats>(loss.dtype(), [&]<class Float>() {
    const auto write_chunk = [=, x = Data<Float>(logits), label = Data<Float>(labels),
                              out = MutableData<Float>(loss)](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) out[i] = -std::fabs(x[i]);
      softplus(out + begin, out + begin, out + begin, end - begin);
      for (int64_t i = begin; i < end; ++i) out[i] = SigmoidLoss(x[i], label[i], out[i]);
    };
    ForEachChunk(context, logits.size(), write_chunk, kElementCost);
  });
}

}  // namespace sporadic::cpu
