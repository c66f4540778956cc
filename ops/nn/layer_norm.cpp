#include <sporadic/composite.h>

#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

void ExpandLayerNorm(ExpandContext& context) {
  const auto [given, scale, bias] = context.inputs<3>();
  const double epsilon = context.attr<double>("epsilon");
  if (epsilon < 0 || IsNaN(epsilon)) Fail("epsilon = {}; expected 0 or more", epsilon);
  const auto factor = [&](Value value, const char* name) {
    ExpectBroadcastsTo({value.abstract(), name}, context.input(0).abstract().shape,
                       "the shape of x");
    if (!value.abstract().shape.has_rank() || !context.input(0).abstract().shape.has_rank()) {
      value = ops::Assert(ops::LessEqual(SizeOf(ShapeOf(value)), SizeOf(ShapeOf(context.input(0)))),
                          value, fmt::format("{} has more dims than x", name));
    }
    return Unnarrowed(value);
  };

  const ops::Axes axes{context.attr<std::vector<int64_t>>("axis"), true};
  const Value x = Unnarrowed(given);
  const Value centred = x - ops::ReduceMean(x, axes);
  Value y = centred * ops::Rsqrt(ops::ReduceMean(centred * centred, axes) + epsilon);
  if (scale.defined()) y = y * factor(scale, "scale");
  if (bias.defined()) y = y + factor(bias, "bias");
  // Reshaping refuses a scale or a bias that proves, in a run, to have stretched x.
  if (scale.defined() || bias.defined()) y = ShapedLike(y, x);
  context.AddOutput(0, Converted(y, given.abstract().dtype));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimLayerNorm,
    Primitive{
        .name = "LayerNorm",
        .summary = "x with a mean of 0 and a variance of 1 along some axes, scaled and shifted.",
        .details = "It is `(x - mean) / sqrt(variance + epsilon) * scale + bias`, where "
                   "the variance is the mean of the squared deviations. `scale` and `bias` "
                   "are broadcast to x. 16-bit floats are computed in float32.",
        .differences = "The default epsilon is PyTorch's; that of Keras is 0.001.",
        .inputs = {{"x", kFloatData},
                   {.name = "scale", .type = kFloatData, .optional = true},
                   {.name = "bias", .type = kFloatData, .optional = true}},
        .outputs = {{"y", kFloatData}},
        .attrs = {{"axis", AttrType::kInts, std::vector<int64_t>{-1}},
                  {"epsilon", AttrType::kFloat, 1e-5}},
        .expand = ExpandLayerNorm});

Value ops::LayerNorm(Value x, const Normalization& how, NodeOptions options) {
  return Call(kPrimLayerNorm, {x, how.scale, how.bias}, std::move(options),
              {{"axis", how.axis}, {"epsilon", how.epsilon}});
}

}  // namespace sporadic
