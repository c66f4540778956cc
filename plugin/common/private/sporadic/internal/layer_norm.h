#pragma once

#include <sporadic/rewrite.h>

namespace sporadic {

/// `LayerNorm` in float32 along a known last dim, which the scale and the bias have.
SPORADIC_API extern const PrimitivePtr kPrimFusedLayerNorm;
inline constexpr int64_t kLongestNormalizedLine = 1 << 14;

inline float EpsilonOf(const CNode& node) {
  return static_cast<float>(std::get<double>(node.attrs.at("epsilon")));
}

/// A device with a kernel for it registers this for `Stage::kRaise`, before the composite is
/// expanded.
SPORADIC_API void FuseLayerNorm(RewriteContext& context);

}  // namespace sporadic
