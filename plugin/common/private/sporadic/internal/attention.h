#pragma once

#include <sporadic/rewrite.h>

namespace sporadic {

/// A sampled product, a chain with numbers, a softmax and a sparse product, all on one pattern. The
/// inputs are the pattern's parts, the dense shape first, and then a, b, dense and the operands.
SPORADIC_API extern const PrimitivePtr kPrimFusedSparseAttention;
SPORADIC_API extern const PrimitivePtr kPrimFusedCSRAttention;

/// A device with kernels for both registers this for `Stage::kFuse`.
SPORADIC_API void FuseAttention(RewriteContext& context);

}  // namespace sporadic
