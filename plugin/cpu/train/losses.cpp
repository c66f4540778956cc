#include <sporadic/internal/losses.h>
#include <sporadic/ops/train.h>

#include "algorithms/softmax.h"
#include "algorithms/working.h"
#include "kernels.h"
#include "simd/functions.h"

namespace sporadic::cpu {
namespace {

/// Gives the loss, which `fill(logits, span)` writes in their working type.
template <class Fill>
void WriteLoss(KernelContext& context, const Fill& fill) {
  const Tensor logits = Widened(context, context.input(0));
  WriteWidened(context, context.AllocateOutput(0), [&](Tensor& loss) {
    Dispatch<kWorkingFloats>(loss.dtype(), [&]<class Float>() {
      fill(logits, std::span(MutableData<Float>(loss), loss.size()));
    });
  });
}

int64_t ClassesOf(const Tensor& logits) { return logits.dim(logits.rank() - 1); }

/// The `LogSoftmax` of `lines`, in scratch memory.
template <class Float>
const Float* LogChances(KernelContext& context, const Tensor& logits, int64_t lines) {
  const auto start_of = [width = ClassesOf(logits)](int64_t line) { return line * width; };
  Tensor result = ScratchTensor(context, logits.dtype(), logits.shape());
  Softmax(context, Tabulate<int64_t>(context, lines + 1, start_of), logits, result,
          SoftmaxForm::kLogarithm);
  return Data<Float>(result);
}

void SoftmaxLoss(KernelContext& context) {
  WriteLoss(context, [&]<class Float>(const Tensor& logits, std::span<Float> loss) {
    const int64_t width = ClassesOf(logits);
    const Float* const labels = Data<Float>(Widened(context, context.input(1)));
    const Float* const chances = LogChances<Float>(context, logits, std::ssize(loss));
    const auto sum_line = [=](int64_t line) {
      double sum = 0;
      for (int64_t k = line * width; k < (line + 1) * width; ++k)
        sum += Weighted(labels[k], -chances[k]);
      loss[line] = static_cast<Float>(sum);
    };
    ForEach(context, std::ssize(loss), sum_line, width);
  });
}

void SparseSoftmaxLoss(KernelContext& context) {
  const Indices labels = IndexInput(context, 1);
  const int64_t width = ClassesOf(context.input(0));
  CheckInRange(context, labels, {width, "the classes of logits"});
  WriteLoss(context, [&]<class Float>(const Tensor& logits, std::span<Float> loss) {
    const Float* const chances = LogChances<Float>(context, logits, labels.size());
    ForEach(context, labels.size(),
            [=](int64_t line) { loss[line] = 0 - chances[line * width + labels[line]]; });
  });
}

void SigmoidLosses(KernelContext& context) {
  constexpr int64_t kElementCost = 4;
  WriteLoss(context, [&]<class Float>(const Tensor& logits, std::span<Float> loss) {
    const Float* const x = Data<Float>(logits);
    const Float* const labels = Data<Float>(Widened(context, context.input(1)));
    const MapFunction softplus = ChooseMap(Function::kSoftplus, logits.dtype());
    const auto write_chunk = [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) loss[i] = -std::fabs(x[i]);
      softplus(&loss[begin], &loss[begin], &loss[begin], end - begin);
      for (int64_t i = begin; i < end; ++i) loss[i] = SigmoidLoss(x[i], labels[i], loss[i]);
    };
    ForEachChunk(context, logits.size(), write_chunk, kElementCost);
  });
}

const KernelRegistration kLossKernels[] = {
    {kPrimSoftmaxCrossEntropyWithLogits, kCpu, MakeKernel(SoftmaxLoss)},
    {kPrimSparseSoftmaxCrossEntropyWithLogits, kCpu, MakeKernel(SparseSoftmaxLoss)},
    {kPrimSigmoidCrossEntropyWithLogits, kCpu, MakeKernel(SigmoidLosses)},
};

}  // namespace
}  // namespace sporadic::cpu
