#pragma once

#include "algorithms/row_gather.h"

namespace sporadic::cpu {

/// `GatherRows` for the pointers and sources of `gather`, where a divisor counts `weights` and not
/// entries. Without elements they are ones. A divisor of 0 gives zeros.
void PoolBags(KernelContext& context, RowGather gather, const Tensor& weights, Divisor divisor,
              const Tensor& params, Tensor& result);

}  // namespace sporadic::cpu
