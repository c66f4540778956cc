#include <sporadic/internal/layer_norm.h>

#include <sporadic/internal/scalar_math.h>
#include <sporadic/ops/nn.h>

namespace sporadic {
namespace {

const Primitive& FusedLayerNorm() {
  static const Primitive definition{
      .name = "FusedLayerNorm",
      .summary = "`LayerNorm` along the last dim, which the scale and the bias have.",
      .inputs = kPrimLayerNorm->inputs,
      .outputs = kPrimLayerNorm->outputs,
      .attrs = kPrimLayerNorm->attrs,
      .infer = [](InferContext& context) { context.AddOutput(0, context.input(0).shape); }};
  return definition;
}

}  // namespace

constinit const PrimitivePtr kPrimFusedLayerNorm(FusedLayerNorm);

void FuseLayerNorm(RewriteContext& context) {
  const Match norm = context.result().Of(kPrimLayerNorm);
  if (!norm || WorkingDType(norm.dtype()) != DType::kFloat32 || norm[0].shape().rank() < 1) return;
  const int64_t width = norm[0].shape()[-1];
  const auto is_along = [&](int64_t axis) { return norm.With("axis", std::vector{axis}); };
  const auto fits = [&](const Match& factor) { return !factor || factor.shape() == Shape{width}; };
  if ((is_along(-1) || is_along(norm[0].shape().rank() - 1)) && width != kUnknown &&
      width <= kLongestNormalizedLine && fits(norm[1]) && fits(norm[2])) {
    const CNode& node = context.node();
    context.Replace(context.graph().Apply(kPrimFusedLayerNorm, node.inputs, node.attrs).output());
  }
}

}  // namespace sporadic
