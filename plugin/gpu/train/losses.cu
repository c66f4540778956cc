#include <sporadic/internal/losses.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

template <class Float>
void WeighSurprises(KernelContext& context, Span<const Float> labels,
                    Span<const Float> log_probabilities, Span<Float> out) {
  Generate(context, out,
           [=] __device__(int64_t i) { return Weighted(labels[i], -log_probabilities[i]); });
}

template <class Float>
void MapSigmoidLoss(KernelContext& context, Span<const Float> x, Span<const Float> labels,
                    Span<Float> out) {
  Generate(context, out, [=] __device__(int64_t i) {
    return SigmoidLoss(x[i], labels[i], Apply<Float>(Function::kSoftplus, -std::fabs(x[i]), 0));
  });
}

}  // namespace

void SumCrossEntropy(KernelContext& context, const Tensor& labels, const Tensor& log_probabilities,
                     Tensor& loss) {
  const Shape& shape = log_probabilities.shape();
  Tensor terms = ScratchTensor(context, loss.dtype(), shape);
  DispatchNumber<kWorkingFloats>(loss.dtype(), [&]<class Float>() {
    WeighSurprises(context, In<Float>(labels), In<Float>(log_probabilities), Out<Float>(terms));
  });
  const AxisSplit lines = SplitAt(shape, shape.rank() - 1, shape.rank());
  ConvertAll(context, FoldAxis(context, Function::kAdd, terms, lines), loss);
}

void WriteSigmoidLosses(KernelContext& context, const Tensor& logits, const Tensor& labels,
                        Tensor& loss) {
  DispatchNumber<kWorkingFloats>(loss.dtype(), [&]<class Float>() {
    MapSigmoidLoss(context, In<Float>(logits), In<Float>(labels), Out<Float>(loss));
  });
}

}  // namespace sporadic::gpu
