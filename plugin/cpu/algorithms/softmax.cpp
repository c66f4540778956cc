#include "simd/softmax.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// In the plain form, `result` may be `logits`.
void SoftmaxOfRows(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result,
                   SoftmaxForm form) {
  constexpr int64_t kEntryCost = 4;
  WriteWidened(context, result, [&](Tensor& weights) {
    void* const out = weights.mutable_data();  // Before `logits` is shared, which would copy it.
    const Tensor wide = Widened(context, logits);
    const SoftmaxFunction softmax = ChooseSoftmax(wide.dtype());
    ForEachRowRange(
        context, rows,
        [&](int64_t /*first*/, Pointers some) { softmax(some, wide.data(), out, form); },
        kEntryCost);
  });
}

}  // namespace

void Softmax(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result) {
  SoftmaxOfRows(context, rows, logits, result, SoftmaxForm::kPlain);
}

void SoftmaxOfLines(KernelContext& context, SoftmaxForm form, const Tensor& logits,
                    Tensor& result) {
  const int64_t width = logits.shape()[-1];
  const auto start_of = [=](int64_t line) { return line * width; };
  SoftmaxOfRows(context, Tabulate(context, logits.size() / width + 1, start_of), logits, result,
                form);
}

}  // namespace sporadic::cpu
