#pragma once

#include <sporadic/internal/reduction.h>

#include "algorithms/indices.h"

// Reductions by sum, product, maximum or minimum, as trees whose shape follows from the inputs
// alone.

namespace sporadic::gpu {

/// How many elements one thread takes at each level.
inline constexpr int64_t kFanIn = 32;

/// Reduces the middle dim of `x`, which has elements of a working dtype, into scratch memory.
Tensor FoldAxis(KernelContext& context, Function function, Tensor x, AxisSplit split);

/// `keys` as groups, less the items whose key is `count`.
Groups GroupKept(KernelContext& context, Ints keys, int64_t count);

/// Row g of `result`, which has elements, reduces the rows of `values` in group g. It follows
/// the node's `NanRule`.
void FoldGroups(KernelContext& context, Function function, const Groups& groups,
                const Tensor& values, Tensor& result, Start start = Start::kNeutral);

}  // namespace sporadic::gpu
