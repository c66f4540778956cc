#include <sporadic/internal/losses.h>
#include <sporadic/ops/train.h>

#include "algorithms/folds.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// Gives the loss, which `fill(logits, span)` writes in their working type.
template <class Fill>
void WriteLoss(KernelContext& context, const Fill& fill) {
  Tensor& result = context.AllocateOutput(0);
  if (context.input(0).size() == 0) return Clear(context, result);
  const Tensor logits = Widened(context, context.input(0));
  WriteWidened(context, result, [&](Tensor& loss) {
    DispatchNumber<kWorkingFloats>(loss.dtype(),
                                   [&]<class Float>() { fill(logits, Out<Float>(loss)); });
  });
}

AxisSplit LinesOf(const Tensor& logits) {
  return SplitAt(logits.shape(), logits.rank() - 1, logits.rank());
}

/// The elements of `-LogSoftmax`, computed where they are needed.
template <class Float>
struct Surprises {
  __device__ Float operator[](int64_t i) const {
    return largest[i / width] - logits[i] + std::log(sums[i / width]);
  }

  Span<const Float> logits;
  Span<const Float> largest;
  Span<const Float> sums;
  int64_t width;
};

template <class Float>
Surprises<Float> SurprisesOf(KernelContext& context, const Tensor& logits) {
  const AxisSplit lines = LinesOf(logits);
  const Span<const Float> x = In<Float>(logits);
  const Span<const Float> largest = In<Float>(FoldAxis(context, Function::kMaximum, logits, lines));
  Tensor powers = ScratchTensor(context, logits.dtype(), logits.shape());
  Generate(context, Out<Float>(powers),
           [=] __device__(int64_t i) { return std::exp(x[i] - largest[i / lines.length]); });
  return {x, largest, In<Float>(FoldAxis(context, Function::kAdd, powers, lines)), lines.length};
}

template <class Float>
void SumSurprises(KernelContext& context, const Tensor& logits, Span<Float> loss) {
  const Surprises<Float> surprises = SurprisesOf<Float>(context, logits);
  const Span<const Float> labels = In<Float>(Widened(context, context.input(1)));
  Tensor terms = ScratchTensor(context, logits.dtype(), logits.shape());
  Generate(context, Out<Float>(terms),
           [=] __device__(int64_t i) { return Weighted(labels[i], surprises[i]); });
  const Span<const Float> sums =
      In<Float>(FoldAxis(context, Function::kAdd, terms, LinesOf(logits)));
  Generate(context, loss, [=] __device__(int64_t line) { return sums[line]; });
}

template <class Float>
void PickSurprises(KernelContext& context, const Tensor& logits, Span<Float> loss) {
  const Surprises<Float> surprises = SurprisesOf<Float>(context, logits);
  const Indices labels = context.input(1);
  Generate(context, loss, [=] __device__(int64_t line) {
    return surprises[line * surprises.width + labels[line]];
  });
}

template <class Float>
void WriteSigmoidLosses(KernelContext& context, Span<const Float> x, Span<Float> loss) {
  const Span<const Float> labels = In<Float>(Widened(context, context.input(1)));
  Generate(context, loss, [=] __device__(int64_t i) {
    return SigmoidLoss(x[i], labels[i], Apply<Float>(Function::kSoftplus, -std::fabs(x[i]), 0));
  });
}

void SoftmaxLoss(KernelContext& context) {
  WriteLoss(context, [&](const Tensor& logits, auto loss) { SumSurprises(context, logits, loss); });
}

void SparseSoftmaxLoss(KernelContext& context) {
  const Tensor& x = context.input(0);
  CheckInRange(context, "labels", context.input(1), {x.dim(x.rank() - 1), "the classes of logits"});
  WriteLoss(context,
            [&](const Tensor& logits, auto loss) { PickSurprises(context, logits, loss); });
}

void SigmoidLosses(KernelContext& context) {
  WriteLoss(context, [&]<class Float>(const Tensor& logits, Span<Float> loss) {
    WriteSigmoidLosses(context, In<Float>(logits), loss);
  });
}

const KernelRegistration kLossKernels[] = {
    OnGpu(kPrimSoftmaxCrossEntropyWithLogits, SoftmaxLoss),
    OnGpu(kPrimSparseSoftmaxCrossEntropyWithLogits, SparseSoftmaxLoss),
    OnGpu(kPrimSigmoidCrossEntropyWithLogits, SigmoidLosses),
};

}  // namespace
}  // namespace sporadic::gpu
