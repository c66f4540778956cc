#include <sporadic/internal/updates.h>
#include <sporadic/ops/train.h>

#include "dense/operand.h"
#include "gradient/rule.h"
#include "random_stream.h"

namespace sporadic {
namespace {

/// Completes an operator that draws from a stream of its own.
Primitive WithStream(Primitive random) {
  random.details +=
      " The stream is Philox4x32-10, keyed by the seeds; if both are 0, each session takes them "
      "from system entropy. The node's state is int64 (seed, seed2, block), and a run advances it "
      "by the blocks that it used.";
  random.attrs = Join(std::move(random.attrs), SeedAttrs());
  random.stateful = true;
  random.initial_state = NewRandomStream;
  return random;
}

void InferRandomNumbers(InferContext& context) {
  const DType dtype = ParseDType(context.attr<std::string>("dtype"));
  if (!kFloat32Or64.contains(dtype)) Fail("dtype is {}; expected {}", dtype, kFloat32Or64);
  context.AddOutput(0, {.dtype = dtype, .shape = context.input(0).AsShape()});
}

Primitive RandomNumbers(std::string name, std::string summary, std::string details) {
  return WithStream({.name = std::move(name),
                     .summary = std::move(summary),
                     .details = std::move(details),
                     .differences = "MindSpore has no `dtype`, and draws other numbers.",
                     .inputs = {ShapeInput("shape", kIndexType)},
                     .outputs = {{"output", {kFloat32Or64}}},
                     .attrs = {{"dtype", AttrType::kString, "float32"}},
                     .infer = InferRandomNumbers});
}

void InferChoices(InferContext& context) { context.AddOutput(0, context.input(1).AsShape()); }

void InferDropout(InferContext& context) {
  const auto [x, rate] = context.inputs<2>();
  const double share = rate.value.defined() ? NumberIn(rate.value) : 0;
  const bool is_within = share >= 0 && share < 1;
  if (!is_within) Fail("rate = {} is outside [0, 1)", share);
  context.AddOutput(0, x.shape);
  context.AddOutput(1, x.shape);
}

void DropoutGradient(GradientContext& context) {
  const auto [x, rate] = context.inputs<2>();
  const Value mask = context.output(1);
  context.Add(x, context.grad() * mask);
  const Value for_mask = Unnarrowed(context.grad() * x + context.grad(1));
  const Value sum = ops::ReduceSum(for_mask * Unnarrowed(mask));
  context.Add(rate, Converted(sum, rate.abstract().dtype) / (1 - rate));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimUniformReal,
         RandomNumbers("UniformReal", "Random numbers, uniform in [0, 1).",
                       "Every device gives the same bits, which in a node's first run are those of "
                       "TensorFlow's `RandomUniform`."));

GVAR_DEF(PrimitivePtr, kPrimStandardNormal,
         RandomNumbers("StandardNormal", "Random numbers, normal with mean 0 and variance 1.",
                       "They come from those of `UniformReal` by Box and Muller's method, and stay "
                       "within 5.7 of 0. Up to the rounding of a logarithm and a sine, they are "
                       "the same on every device, and in a node's first run those of TensorFlow's "
                       "`RandomStandardNormal`."));

GVAR_DEF(PrimitivePtr, kPrimRandomChoice,
         WithStream(
             {.name = "RandomChoice",
              .summary = "Random positions in a vector of weights, each in proportion to its own.",
              .details =
                  "The draws are independent, and the same on every device. Weights are finite and "
                  "not negative, and at least one is positive. Each is rounded up to a multiple of "
                  "at most `2^-61 * len(weights)` times the largest. Constant weights are read "
                  "only once, after which a draw costs the logarithm of their number.",
              .differences = "MindSpore's nearest is `Multinomial`, and TensorFlow's "
                             "`FixedUnigramCandidateSampler`.",
              .inputs = {{"weights", {kFloat32Or64}, Rank(1)}, ShapeInput("shape", kIndexType)},
              .outputs = {{"output", kInt64Type}},
              .infer = InferChoices}));

GVAR_DEF(
    PrimitivePtr, kPrimDropout,
    WithStream(
        {.name = "Dropout",
         .summary = "Zeroes random elements, and scales the others to keep the mean.",
         .details =
             "`output = x * mask`, where `mask` is 0 with the probability `rate`, and "
             "otherwise `1 / (1 - rate)`. Every device drops the same elements: those "
             "for which a float32 `UniformReal` would be below `rate`. A rate of 0 "
             "changes nothing, not even the stream. Gradients hold the choice of elements fixed.",
         .differences = "MindSpore has the attribute `keep_prob` instead of the input `rate`.",
         .inputs = {{"x", kFloatData}, ShapeInput("rate", {kFloat32Or64}, Rank(0))},
         .outputs = {{"output", kFloatData}, {"mask", kFloatData}},
         .infer = InferDropout,
         .gradient = DropoutGradient}));

namespace ops {

Value UniformReal(Value shape, Seeds seeds, DType dtype, NodeOptions options) {
  return Call(kPrimUniformReal, {shape}, std::move(options),
              WithSeeds(seeds, {{"dtype", ToString(dtype)}}));
}

Value StandardNormal(Value shape, Seeds seeds, DType dtype, NodeOptions options) {
  return Call(kPrimStandardNormal, {shape}, std::move(options),
              WithSeeds(seeds, {{"dtype", ToString(dtype)}}));
}

Value RandomChoice(ValueLike weights, ValueLike shape, Seeds seeds, NodeOptions options) {
  return Call(kPrimRandomChoice, {weights, shape}, std::move(options), WithSeeds(seeds));
}

Value Dropout(Value x, ValueLike rate, Seeds seeds, NodeOptions options) {
  return Call(kPrimDropout, {x, rate}, std::move(options), WithSeeds(seeds));
}

CooValue Dropout(CooValue x, ValueLike rate, Seeds seeds, NodeOptions options) {
  x.values = Dropout(x.values, rate, seeds, std::move(options));
  return x;
}

CsrValue Dropout(CsrValue x, ValueLike rate, Seeds seeds, NodeOptions options) {
  x.values = Dropout(x.values, rate, seeds, std::move(options));
  return x;
}

}  // namespace ops
}  // namespace sporadic
