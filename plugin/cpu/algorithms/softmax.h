#pragma once

#include <sporadic/internal/reduction.h>

#include "algorithms/rows.h"

namespace sporadic::cpu {

/// The softmax of each row of `logits`, which are floats. In the plain form, `result` may be
/// `logits`.
void Softmax(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result,
             SoftmaxForm form = SoftmaxForm::kPlain);

}  // namespace sporadic::cpu
