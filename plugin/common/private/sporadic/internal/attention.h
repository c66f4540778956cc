#pragma once

#include <sporadic/kernel.h>
#include <sporadic/rewrite.h>

#include <tuple>

namespace sporadic {

/// A sampled product, a chain with numbers, a softmax and a sparse product, all on one pattern. The
/// inputs are the pattern's parts, the dense shape first, and then a, b, dense and the operands.
SPORADIC_API extern const PrimitivePtr kPrimFusedSparseAttention;
SPORADIC_API extern const PrimitivePtr kPrimFusedCSRAttention;

/// `a`, `b` and `dense`.
inline auto AttentionOperands(const KernelContext& context) {
  const size_t first = context.node().inputs.size() - 4;
  return std::tie(context.input(first), context.input(first + 1), context.input(first + 2));
}

/// A device with kernels for both registers this for `Stage::kFuse`.
SPORADIC_API void FuseAttention(RewriteContext& context);

}  // namespace sporadic
