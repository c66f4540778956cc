#include <sporadic/composite.h>

#include "dense/operand.h"
#include "gradient/entries.h"

// The operators that give each edge a weight for each head.

namespace sporadic {
namespace {

constexpr RankRange kWithOrWithoutHeads{.min = 1, .max = 2};

void InferEdgeSum(InferContext& context) {
  const auto [indptr, indices, a, b] = context.inputs<4>();
  MergeDims(RowsOf(indptr), "the rows of indptr", a.dim(0), "those of a");
  const Shape any = MergeShapes(WithTrailingDims({kUnknown}, a.shape, 1), "the heads of a",
                                WithTrailingDims({kUnknown}, b.shape, 1), "those of b");
  context.AddOutput(0, WithTrailingDims({indices.dim(0)}, any, 1));
}

void ExpandEdgeSum(ExpandContext& context) {
  const auto [indptr, indices, a, b] = context.inputs<4>();
  // Dot products without terms make the same checks.
  const auto empty = [](Value x) {
    return ops::BroadcastTo(Number(x, 0), ops::Concat({ShapeOf(x), VectorOf({Int64(x, 0)})}));
  };
  const Value checked = Call(kPrimSDDMM, {indptr, indices, empty(a), empty(b)}, {});
  const Value rows = ops::CSR2COO(After(checked, indptr), indices.size(0));
  context.AddOutput(0, ops::Gather(a, rows) + ops::Gather(b, indices));
}

void InferEdgeSoftmax(InferContext& context) {
  RowsOf(context.input(0));
  context.AddOutput(0, context.input(1).shape);
}

void ExpandEdgeSoftmax(ExpandContext& context) {
  const auto [indptr, values] = context.inputs<2>();
  const Value rows = ops::CSR2COO(indptr, values.size(0));
  context.AddOutput(0, ops::SegmentSoftmax(values, rows, indptr.size(0) - 1));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimEdgeSum,
    Primitive{
        .name = "EdgeSum",
        .summary = "a[i] + b[j], at each position (i, j) of a CSR matrix.",
        .details = "`a` and `b` are vectors, or both have a dim of heads, which the result keeps.",
        .inputs = Join(CsrParts("pattern", {{"indptr", kIndexType, Rank(1)},
                                            {"indices", kIndexType, Rank(1)}}),
                       {{"a", kFloatData, kWithOrWithoutHeads},
                        {"b", kFloatData, kWithOrWithoutHeads}}),
        .outputs = {NewValues("pattern", GroupKind::kCsr, {"output", kFloatData})},
        .expand = ExpandEdgeSum,
        .infer = InferEdgeSum});

GVAR_DEF(
    PrimitivePtr, kPrimEdgeSoftmax,
    Primitive{
        .name = "EdgeSoftmax",
        .summary = "The softmax of each row's entries in a CSR matrix, for each head.",
        .details =
            "`values` is [N] or [N, H]. Absent entries take no part, as in `SparseMatrixSoftmax`.",
        .inputs = AsParts<InputDef>("x", GroupKind::kCsr, {"indptr", "values"},
                                    {{"indptr", kIndexType, Rank(1)},
                                     {"values", kFloatData, kWithOrWithoutHeads}}),
        .outputs = {NewValues("x", GroupKind::kCsr, {"output", kFloatData})},
        .expand = ExpandEdgeSoftmax,
        .infer = InferEdgeSoftmax});

namespace ops {

CsrValue EdgeSum(const CsrValue& pattern, ValueLike a, ValueLike b, NodeOptions options) {
  CsrValue sums = pattern;
  sums.values = Call(kPrimEdgeSum, {pattern.indptr, pattern.indices, a, b}, std::move(options));
  return sums;
}

CsrValue EdgeSoftmax(const CsrValue& x, NodeOptions options) {
  CsrValue shares = x;
  shares.values = Call(kPrimEdgeSoftmax, {x.indptr, x.values}, std::move(options));
  return shares;
}

}  // namespace ops
}  // namespace sporadic
