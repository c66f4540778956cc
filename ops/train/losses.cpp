#include <sporadic/ops/train.h>

#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

constexpr RankRange kWithClasses{.min = 1};

Shape WithoutClasses(const Shape& shape) {
  return shape.has_rank() ? DimsOf(shape, 0, shape.rank() - 1) : shape;
}

Shape SharedShape(const InferContext& context) {
  const auto [logits, labels] = context.inputs<2>();
  return MergeShapes(labels.shape, "the shape of labels", logits.shape, "that of logits");
}

void InferSoftmaxLoss(InferContext& context) {
  context.AddOutput(0, WithoutClasses(SharedShape(context)));
}

void InferSparseSoftmaxLoss(InferContext& context) {
  const auto [logits, labels] = context.inputs<2>();
  context.AddOutput(0,
                    MergeShapes(labels.shape, "the shape of labels", WithoutClasses(logits.shape),
                                "that of logits without its last dim"));
}

void InferSigmoidLoss(InferContext& context) { context.AddOutput(0, SharedShape(context)); }

void SoftmaxLossGradient(GradientContext& context) {
  const auto [logits, labels] = context.inputs<2>();
  const Value g = ops::ExpandDims(context.grad(), -1);
  const Value total = ops::ReduceSum(labels, ops::Along(-1, true));
  context.Add(logits, (ops::Softmax(logits) * total - labels) * g);
  context.Add(labels, -ops::LogSoftmax(logits) * g);
}

void SparseSoftmaxLossGradient(GradientContext& context) {
  const auto [logits, labels] = context.inputs<2>();
  const Value classes = ops::Range(Int64(logits, 0), DimOf(logits, -1), Int64(logits, 1));
  const Value is_right = ops::Equal(ops::ExpandDims(AsInt64(labels), -1), classes);
  const Value excess = ops::Softmax(logits) - Converted(is_right, logits.abstract().dtype);
  context.Add(logits, excess * ops::ExpandDims(context.grad(), -1));
}

void SigmoidLossGradient(GradientContext& context) {
  const auto [logits, labels] = context.inputs<2>();
  context.Add(logits, (ops::Sigmoid(logits) - labels) * context.grad());
  context.Add(labels, -logits * context.grad());
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSoftmaxCrossEntropyWithLogits,
         Primitive{
             .name = "SoftmaxCrossEntropyWithLogits",
             .summary = "The cross-entropy of given probabilities and the softmax of logits.",
             .details = "`-sum(labels * LogSoftmax(logits))` along the last dim. No finite "
                        "logit overflows, and a class with the label 0 may have the logit "
                        "-inf. Labels need not sum to 1.",
             .differences = "TensorFlow and MindSpore take only matrices, and also give "
                            "the gradient.",
             .inputs = {{"logits", kFloatData, kWithClasses}, {"labels", kFloatData, kWithClasses}},
             .outputs = {{"loss", kFloatData}},
             .infer = InferSoftmaxLoss,
             .gradient = SoftmaxLossGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseSoftmaxCrossEntropyWithLogits,
         Primitive{.name = "SparseSoftmaxCrossEntropyWithLogits",
                   .summary = "The cross-entropy of given classes and the softmax of logits.",
                   .details = "Along the last dim, the element of `-LogSoftmax(logits)` that the "
                              "label names. No finite logit overflows. All tensors are dense.",
                   .differences = "TensorFlow and MindSpore take only matrices. The first also "
                                  "gives the gradient, and the second only the mean loss.",
                   .inputs = {{"logits", kFloatData, kWithClasses}, {"labels", kIndexType}},
                   .outputs = {{"loss", kFloatData}},
                   .infer = InferSparseSoftmaxLoss,
                   .gradient = SparseSoftmaxLossGradient});

GVAR_DEF(PrimitivePtr, kPrimSigmoidCrossEntropyWithLogits,
         Primitive{.name = "SigmoidCrossEntropyWithLogits",
                   .summary = "The cross-entropy of given probabilities and the sigmoid of logits.",
                   .details = "`labels * Softplus(-logits) + (1 - labels) * Softplus(logits)`, for "
                              "each element. No finite logit overflows, and an infinite one that "
                              "agrees with its label costs 0.",
                   .inputs = {{"logits", kFloatData}, {"labels", kFloatData}},
                   .outputs = {{"loss", kFloatData}},
                   .infer = InferSigmoidLoss,
                   .gradient = SigmoidLossGradient});

namespace ops {

Value SoftmaxCrossEntropyWithLogits(ValueLike logits, ValueLike labels, NodeOptions options) {
  return Call(kPrimSoftmaxCrossEntropyWithLogits, {logits, labels}, std::move(options));
}

Value SparseSoftmaxCrossEntropyWithLogits(ValueLike logits, ValueLike labels, NodeOptions options) {
  return Call(kPrimSparseSoftmaxCrossEntropyWithLogits, {logits, labels}, std::move(options));
}

Value SigmoidCrossEntropyWithLogits(ValueLike logits, ValueLike labels, NodeOptions options) {
  return Call(kPrimSigmoidCrossEntropyWithLogits, {logits, labels}, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
