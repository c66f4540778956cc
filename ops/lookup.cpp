#include <sporadic/ops/lookup.h>

#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

constexpr TypeRule kDistinguishable{kRealOrBool | DType::kString, "T"};
constexpr TypeRule kLookupKey{dtypes::kIndex | DType::kString, "K"};

void InferUnique(InferContext& context) {
  const DType dtype = DTypeAttr(context, "out_idx", dtypes::kIndex);
  const int64_t length = context.input(0).dim(0);
  if (dtype == DType::kInt32 && length > INT32_MAX)
    Fail("x has {} elements, too many for an out_idx of int32", length);
  context.AddOutput(0, Shape{length <= 1 ? length : kUnknown});
  context.AddOutput(1, Abstract{dtype, {length}});
}

void InferBincount(InferContext& context) {
  const auto [array, size] = context.inputs<2>();
  Shape shape = array.shape;
  DType dtype = DType::kInt64;
  if (context.has_input(2)) {
    const Operand& weights = context.input(2);
    dtype = weights.dtype;
    if (ElementCount(weights.shape) > 0)
      shape = MergeShapes(weights.shape, "the shape of weights", shape, "that of array");
  }
  const int64_t bins = size.AsSize();
  if (shape.rank() > 0) shape[shape.rank() - 1] = bins;
  context.AddOutput(0, Abstract{dtype, shape});
}

void InferBucketize(InferContext& context) {
  const auto& boundaries = context.attr<std::vector<double>>("boundaries");
  for (size_t i = 0; i < boundaries.size(); ++i) {
    if (std::isnan(boundaries[i])) Fail("boundaries[{}] is NaN", i);
    if (i > 0 && boundaries[i] < boundaries[i - 1])
      Fail("boundaries[{}] = {} is below the one before it; they must never decrease", i,
           boundaries[i]);
  }
  InferSameShape(context);
}

void InferLookup(InferContext& context) {
  MergeAxes(context.input(1), 0, context.input(2), 0);
  InferSameShape(context);
}

/// Of equal elements, the first gets the gradient.
void UniqueGradient(GradientContext& context) {
  const Value x = context.input(0);
  const Value g = context.grad();
  const Value firsts = ops::UnsortedSegmentMin(PositionsIn(x), context.output(1), DimOf(g, 0));
  context.Add(x, SumAtPositions(g, firsts, x));
}

void BincountGradient(GradientContext& context) {
  const auto [array, size, weights] = context.inputs<3>();
  if (context.attr<bool>("binary_output")) return context.Add(weights, ZerosLike(weights));
  // One more bin, of zeros, takes the numbers that were left out.
  const Value g = context.grad();
  const Value padded = ops::Concat({g, ZerosLike(ops::ReduceSum(g, ops::Along(-1, true)))}, -1);
  const Value bins = ops::Minimum(AsInt64(array), DimOf(g, -1));
  context.Add(weights,
              WeightsTerm(ops::Gather(padded, bins, {.axis = -1, .batch_dims = -1}), weights));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimUnique,
         Primitive{.name = "Unique",
                   .summary = "The distinct elements of x, in order of first appearance, and each "
                              "one's place among them.",
                   .details = "A NaN equals nothing, and -0.0 equals 0.0.",
                   .inputs = {{"x", kDistinguishable, Rank(1)}},
                   .outputs = {{"y", kDistinguishable}, {"idx", kIndexType}},
                   .attrs = {{"out_idx", AttrType::kString, "int32"}},
                   .infer = InferUnique,
                   .gradient = UniqueGradient});

GVAR_DEF(
    PrimitivePtr, kPrimBincount,
    Primitive{
        .name = "Bincount",
        .summary = "For each number below size, its total weight in array, or in each row of it.",
        .details = "`weights` that are empty or left out count as ones. The result has their "
                   "dtype, or else int64. With `binary_output`, a number that occurs gives 1. "
                   "Numbers from `size` on are ignored, and negative ones are refused.",
        .differences = "It is TensorFlow's DenseBincount.",
        .inputs = {{"array", kIndexType, {.min = 1, .max = 2}},
                   ShapeInput("size", kIndexType, {.max = 1}),
                   Optional({"weights", kRealData})},
        .outputs = {{"output", kRealData}},
        .attrs = {Flag("binary_output")},
        .infer = InferBincount,
        .gradient = BincountGradient});

GVAR_DEF(PrimitivePtr, kPrimBucketize,
         Primitive{.name = "Bucketize",
                   .summary = "For each element, the number of boundaries that are not above it.",
                   .details = "A NaN is in the last bucket. Unless x is float64, both sides are "
                              "compared as float32.",
                   .differences = "For float64, TensorFlow still rounds the boundaries to float32.",
                   .inputs = {{"x", kRealData}},
                   .outputs = {{"output", {DType::kInt32}}},
                   .attrs = {{"boundaries", AttrType::kFloats}},
                   .infer = InferBucketize});

GVAR_DEF(
    PrimitivePtr, kPrimLookup,
    Primitive{
        .name = "Lookup",
        .summary = "For each element of x, the value of that key, or else default_value.",
        .details = "Of repeated keys the first wins. The CPU indexes constant `keys` once, and "
                   "others in each run.",
        .differences = "It stands for a StaticHashTable of TensorFlow and its LookupTableFindV2.",
        .inputs = {{"x", kLookupKey},
                   {"keys", kLookupKey, Rank(1)},
                   {"values", kAnyData, Rank(1)},
                   {"default_value", kAnyData, Rank(0)}},
        .outputs = {{"output", kAnyData}},
        .infer = InferLookup,
        .gradient = MovedGradient});

namespace ops {

Distinct Unique(Value x, DType out_idx, NodeOptions options) {
  const CNode& node =
      AddNode(kPrimUnique, {x}, std::move(options), {{"out_idx", ToString(out_idx)}});
  return {node.output(0), node.output(1)};
}

Value Bincount(ValueLike array, ValueLike size, ValueLike weights, bool binary_output,
               NodeOptions options) {
  return Call(kPrimBincount, {array, size, weights}, std::move(options),
              {{"binary_output", binary_output}});
}

Value Bucketize(Value x, std::vector<double> boundaries, NodeOptions options) {
  return Call(kPrimBucketize, {x}, std::move(options), {{"boundaries", std::move(boundaries)}});
}

Value Lookup(ValueLike x, ValueLike keys, ValueLike values, ValueLike default_value,
             NodeOptions options) {
  return Call(kPrimLookup, {x, keys, values, default_value}, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
