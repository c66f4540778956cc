#include "algorithms/softmax.h"

#include "algorithms/working.h"
#include "simd/softmax.h"

namespace sporadic::cpu {

void Softmax(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result,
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

}  // namespace sporadic::cpu
