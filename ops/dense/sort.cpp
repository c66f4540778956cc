#include <sporadic/ops/reduce.h>

#include "dense/operand.h"
#include "gradient/rule.h"

// The operators that put the last dim in order, or search one that is.

namespace sporadic {
namespace {

void InferTopK(InferContext& context) {
  Shape shape = context.input(0).shape;
  const int64_t k = context.input(1).AsSize();
  if (shape.has_rank()) {
    const int64_t last = shape.rank() - 1;
    if (shape[last] != kUnknown && k > shape[last])
      Fail("k = {} is more than {}, the last dim of x", k, shape[last]);
    shape[last] = k;
  }
  context.AddOutput(0, shape);
  context.AddOutput(1, shape);
}

void TopKGradient(GradientContext& context) {
  const Value x = context.input(0);
  const Value indices = context.output(1);
  const Value rows = PositionsIn(indices) / DimOf(indices, -1);
  context.AddToElements(x, Flat(rows * DimOf(x, -1) + indices + 1), Flat(context.grad()));
}

void InferSearchSorted(InferContext& context) {
  const auto [sorted, values] = context.inputs<2>();
  Shape shape = values.shape;
  if (sorted.shape.rank() > 1 && shape.has_rank()) {
    if (sorted.shape.rank() != shape.rank()) {
      Fail("sorted has shape {} but values has {}; only the last dim may differ", sorted.shape,
           shape);
    }
    for (int64_t d = 0; d + 1 < shape.rank(); ++d) shape[d] = MergeAxes(sorted, d, values, d);
  }
  context.AddOutput(0, shape);
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimTopK,
         Primitive{
             .name = "TopK",
             .summary = "The k largest elements along the last dim, in order, and where they are.",
             .details = "Without `largest`, the smallest. Of equal elements the first comes "
                        "first, so a `k` of the whole dim gives a stable sort. A NaN is above "
                        "any number, and -0 equals 0.",
             .differences = "TensorFlow does not say where a NaN goes, nor PyTorch where ties do.",
             .inputs = {{"x", kRealData, {.min = 1}}, ShapeInput("k", kIndexType, Rank(0))},
             .outputs = {{"values", kRealData}, {"indices", kInt64Type}},
             .attrs = {Flag("largest", true)},
             .infer = InferTopK,
             .gradient = TopKGradient});

GVAR_DEF(PrimitivePtr, kPrimSearchSorted,
         Primitive{
             .name = "SearchSorted",
             .summary = "How many elements of sorted are below each of values.",
             .details = "With `right`, equal ones count too. `sorted` ascends along its last "
                        "dim, with any NaN at the end. It is a vector, or has a row for each "
                        "row of `values`. The order is not checked. If it is wrong, the result "
                        "is some number from 0 to its length.",
             .differences = "It is TensorFlow's LowerBound and UpperBound, which do not order NaN.",
             .inputs = {{"sorted", kRealData, {.min = 1}}, {"values", kRealData}},
             .outputs = {{"output", kInt64Type}},
             .attrs = {Flag("right")},
             .infer = InferSearchSorted});

namespace ops {

Ranking TopK(ValueLike x, ValueLike k, bool largest, NodeOptions options) {
  const CNode& node = AddNode(kPrimTopK, {x, k}, std::move(options), {{"largest", largest}});
  return {node.output(0), node.output(1)};
}

Value SearchSorted(ValueLike sorted, ValueLike values, bool right, NodeOptions options) {
  return Call(kPrimSearchSorted, {sorted, values}, std::move(options), {{"right", right}});
}

}  // namespace ops
}  // namespace sporadic
