#include <sporadic/composite.h>
#include <sporadic/ops/segment.h>

#include "dense/operand.h"
#include "gradient/entries.h"

// The reductions that give each slice of their data a segment.
#include "gradient/products.h"

namespace sporadic {
namespace {

void InferSortedSegments(InferContext& context) {
  const auto [x, segment_ids] = context.inputs<2>();
  const int64_t segments = MergeAxes(x, 0, segment_ids, 0) == 0 ? 0 : SegmentsUpToLast(segment_ids);
  context.AddOutput(0, WithTrailingDims({segments}, x.shape, 1));
}

void InferUnsortedSegments(InferContext& context) {
  const auto [x, segment_ids, num_segments] = context.inputs<3>();
  const int64_t segments = num_segments.AsSize();
  if (!x.shape.has_rank() || !segment_ids.shape.has_rank())
    return context.AddOutput(0, Shape::Unknown());
  const int64_t depth = segment_ids.shape.rank();
  MergeShapes(segment_ids.shape, "the shape of segment_ids",
              DimsOf(x.shape, 0, std::min(depth, x.shape.rank())), "the first dims of x");
  context.AddOutput(0, WithTrailingDims({segments}, x.shape, depth));
}

void SortedSumGradient(GradientContext& context) {
  context.Add(context.input(0), ops::Gather(context.grad(), context.input(1)));
}

void SortedExtremeGradient(GradientContext& context) {
  const Value x = context.input(0);
  const Value ids = context.input(1);
  const Grouping segments{.sum = [ids](Value data) { return ops::SegmentSum(data, ids); },
                          .spread = [ids](Value reduced) { return ops::Gather(reduced, ids); }};
  context.Add(x, ExtremeTerm(context, x, segments));
}

Primitive SortedSegments(std::string name, std::string_view gives, std::string_view of_none) {
  return {.name = std::move(name),
          .summary = fmt::format("The {} of the rows of x in each sorted segment.", gives),
          .details = fmt::format("`segment_ids` must be sorted, and the result has "
                                 "`segment_ids[-1] + 1` rows. An empty segment gives {}.",
                                 of_none),
          .inputs = {{"x", kRealData, {.min = 1}}, {"segment_ids", kIndexType, Rank(1)}},
          .outputs = {{"output", kRealData}},
          .infer = InferSortedSegments};
}

Primitive SortedExtreme(std::string name, std::string_view gives) {
  return WithNanRule(
      WithRule(SortedSegments(std::move(name), gives, "0; a NaN spreads"), SortedExtremeGradient),
      " The exception is columns that fill whole SIMD vectors of 32 bytes: there, a segment of "
      "several rows just skips the NaN.");
}

Grouping SegmentGroups(const CNode& node) {
  return {
      .sum =
          [&node](Value x) { return Reapply(node, {{0, x}}, &kPrimUnsortedSegmentSum).output(); },
      .spread =
          [ids = node.inputs[1][0]](Value reduced) {
            // Negative ids take a row of zeros.
            const Value zeros =
                ops::BroadcastTo(Number(reduced, 0), ShapeWithRows(reduced, Int64(ids, 1)));
            return ops::Gather(ops::Concat({zeros, reduced}), ops::ReLU(AsInt64(ids) + 1));
          }};
}

void SegmentSumGradient(GradientContext& context) {
  context.Add(context.input(0), SegmentGroups(context.node()).spread(context.grad()));
}

void SegmentProdGradient(GradientContext& context) {
  context.Add(context.input(0), ProductTerm(context, SegmentGroups(context.node())));
}

void SegmentExtremeGradient(GradientContext& context) {
  const Value x = context.input(0);
  context.Add(x, ExtremeTerm(context, x, SegmentGroups(context.node())));
}

Primitive Unsorted(std::string name, std::string_view gives, std::string_view of_none) {
  return {
      .name = std::move(name),
      .summary = fmt::format("The {} of the slices of x in each segment.", gives),
      .details = fmt::format("`segment_ids` has the first dims of x, and ids below `num_segments`. "
                             "Slices with a negative id are left out. An empty segment gives {}.",
                             of_none),
      .inputs = {{"x", kRealData},
                 {"segment_ids", kIndexType},
                 ShapeInput("num_segments", kIndexType, {.max = 1})},
      .outputs = {{"output", kRealData}},
      .infer = InferUnsortedSegments};
}

/// Makes a mean of the declaration of a sum.
template <bool kIsSorted>
Primitive AsMean(Primitive mean) {
  mean.inputs[0].type = mean.outputs[0].type = kFloatData;
  mean.expand = [](ExpandContext& context) {
    const auto [x, ids] = context.inputs<2>();
    const auto sum = [&](Value terms) {
      if (kIsSorted) return ops::SegmentSum(terms, ids);
      return ops::UnsortedSegmentSum(terms, ids, context.input(2));
    };
    const Value sums = sum(Unnarrowed(x));
    const Value counts = sum(ops::BroadcastTo(1, ShapeOf(ids)));
    context.AddOutput(0, Converted(DividedByCounts(sums, counts), x.abstract().dtype));
  };
  return mean;
}

void InferSegmentSoftmax(InferContext& context) {
  const auto [x, segment_ids, num_segments] = context.inputs<3>();
  num_segments.AsSize();
  context.AddOutput(0, WithTrailingDims({MergeAxes(x, 0, segment_ids, 0)}, x.shape, 1));
}

void ExpandSegmentSoftmax(ExpandContext& context) {
  const auto [given, ids, count] = context.inputs<3>();
  const Value x = Unnarrowed(given);
  const Value largest = ops::UnsortedSegmentMax(x, ids, count);
  // On rows without elements, these two only refuse ids: those too large, and then negative ones.
  const Value none = ops::UnsortedSegmentSum(ops::BroadcastTo(0.0F, {ids.size(0), 0}), ids, count);
  const Value checked = ops::SparseSegmentSumGrad(none, ops::BroadcastTo(0, ShapeOf(ids)), ids, 1);
  const Value powers = ops::Exp(x - ops::Gather(After(checked, largest), ids));
  const Value y = powers / ops::Gather(ops::UnsortedSegmentSum(powers, ids, count), ids);
  context.AddOutput(0, Converted(y, given.abstract().dtype));
}

void SegmentSoftmaxGradient(GradientContext& context) {
  context.Add(context.input(0),
              SoftmaxTerm(Unnarrowed(context.grad()), Unnarrowed(context.output()),
                          context.input(1), context.input(2)));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSegmentMean, AsMean<true>(SortedSegments("SegmentMean", "mean", "0")));
GVAR_DEF(PrimitivePtr, kPrimSegmentSum,
         WithRule(SortedSegments("SegmentSum", "sum", "0"), SortedSumGradient));
GVAR_DEF(PrimitivePtr, kPrimSegmentMax, SortedExtreme("SegmentMax", "maximum"));
GVAR_DEF(PrimitivePtr, kPrimSegmentMin, SortedExtreme("SegmentMin", "minimum"));

GVAR_DEF(PrimitivePtr, kPrimUnsortedSegmentSum,
         WithRule(Unsorted("UnsortedSegmentSum", "sum", "0"), SegmentSumGradient));
GVAR_DEF(PrimitivePtr, kPrimUnsortedSegmentMean,
         AsMean<false>(Unsorted("UnsortedSegmentMean", "mean", "0")));
GVAR_DEF(PrimitivePtr, kPrimUnsortedSegmentProd,
         WithRule(Unsorted("UnsortedSegmentProd", "product", "1"), SegmentProdGradient));
GVAR_DEF(PrimitivePtr, kPrimUnsortedSegmentMax,
         WithRule(WithNanRule(Unsorted(
                      "UnsortedSegmentMax", "maximum",
                      "the lowest finite number, as does one with only -inf; a NaN spreads")),
                  SegmentExtremeGradient));
GVAR_DEF(PrimitivePtr, kPrimUnsortedSegmentMin,
         WithRule(WithNanRule(Unsorted(
                      "UnsortedSegmentMin", "minimum",
                      "the highest finite number, as does one with only inf; a NaN spreads")),
                  SegmentExtremeGradient));

GVAR_DEF(
    PrimitivePtr, kPrimSegmentSoftmax,
    Primitive{
        .name = "SegmentSoftmax",
        .summary = "The softmax along dim 0 of x, within each segment.",
        .details = "`segment_ids` may be in any order, and are in [0, `num_segments`). Further "
                   "dims of x, such as heads, each have their own softmax. One with NaN, with "
                   "+inf or with nothing but -inf is all NaN.",
        .differences = "It is `softmax` of PyTorch Geometric, without its 1e-16 in the divisor.",
        .inputs = {{"x", kFloatData, {.min = 1}},
                   {"segment_ids", kIndexType, Rank(1)},
                   ShapeInput("num_segments", kIndexType, {.max = 1})},
        .outputs = {{"output", kFloatData}},
        .expand = ExpandSegmentSoftmax,
        .infer = InferSegmentSoftmax,
        .gradient = SegmentSoftmaxGradient});

namespace ops {

Value SegmentMean(ValueLike x, ValueLike segment_ids, NodeOptions options) {
  return Call(kPrimSegmentMean, {x, segment_ids}, std::move(options));
}

Value UnsortedSegmentMean(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                          NodeOptions options) {
  return Call(kPrimUnsortedSegmentMean, {x, segment_ids, num_segments}, std::move(options));
}

Value SegmentSoftmax(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                     NodeOptions options) {
  return Call(kPrimSegmentSoftmax, {x, segment_ids, num_segments}, std::move(options));
}

Value SegmentSum(ValueLike x, ValueLike segment_ids, NodeOptions options) {
  return Call(kPrimSegmentSum, {x, segment_ids}, std::move(options));
}

Value SegmentMax(ValueLike x, ValueLike segment_ids, NodeOptions options) {
  return Call(kPrimSegmentMax, {x, segment_ids}, std::move(options));
}

Value SegmentMin(ValueLike x, ValueLike segment_ids, NodeOptions options) {
  return Call(kPrimSegmentMin, {x, segment_ids}, std::move(options));
}

Value UnsortedSegmentSum(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                         NodeOptions options) {
  return Call(kPrimUnsortedSegmentSum, {x, segment_ids, num_segments}, std::move(options));
}

Value UnsortedSegmentProd(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                          NodeOptions options) {
  return Call(kPrimUnsortedSegmentProd, {x, segment_ids, num_segments}, std::move(options));
}

Value UnsortedSegmentMax(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                         NodeOptions options) {
  return Call(kPrimUnsortedSegmentMax, {x, segment_ids, num_segments}, std::move(options));
}

Value UnsortedSegmentMin(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                         NodeOptions options) {
  return Call(kPrimUnsortedSegmentMin, {x, segment_ids, num_segments}, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
