#include <sporadic/internal/accumulator.h>
#include <sporadic/ops/segment.h>

#include "definition.h"
#include "gradient/entries.h"

namespace sporadic {
namespace {

/// The shape of `data` with another number of rows, after the check that all nine operators share.
Shape ResultShape(const InferContext& context, int64_t rows) {
  const auto [data, indices, segment_ids] = context.inputs<3>();
  MergeDims(indices.dim(0), "the length of indices", segment_ids.dim(0), "that of segment_ids");
  Shape shape = data.shape;
  if (shape.has_rank()) shape[0] = rows;
  return shape;
}

void InferFromLastId(InferContext& context) {
  const auto [x, indices, segment_ids] = context.inputs<3>();
  const int64_t segments = indices.dim(0) == 0 ? 0 : SegmentsUpToLast(segment_ids);
  context.AddOutput(0, ResultShape(context, segments));
}

void InferFromSizeInput(InferContext& context) {
  context.AddOutput(0, ResultShape(context, context.input(3).AsSize()));
}

template <const PrimitivePtr& kGrad>
void SparseSegmentGradient(GradientContext& context) {
  context.AddToRows(context.input(0), context.input(1),
                    [g = context.grad(), segment_ids = context.input(2)](Value ids, Value count) {
                      return Call(kGrad, {g, ids, segment_ids, count}, {});
                    });
}

/// That of a `Grad` operator is the reduction again, but of ids in any order.
template <Divisor kDivisor>
void SparseSegmentGradGradient(GradientContext& context) {
  const auto [x, indices, segment_ids] = context.inputs<3>();
  const Value segments = DimOf(x, 0);
  Value weights = ops::BroadcastTo(Number(Unnarrowed(x), 1), ShapeOf(indices));
  if constexpr (kDivisor != Divisor::kOne) {
    const Value counts =
        ops::Gather(ops::UnsortedSegmentSum(weights, segment_ids, segments), segment_ids);
    weights = kDivisor == Divisor::kCount ? weights / counts : ops::Rsqrt(counts);
  }
  context.Add(x, MatrixTimes({segment_ids, indices}, weights, segments, context.grad()));
}

Primitive Reduction(std::string name, std::string_view reduces, DTypeSet data_types) {
  const TypeRule data{data_types, "T"};
  return {.name = std::move(name),
          .summary = fmt::format("The {} of the rows x[indices] in each sorted segment.", reduces),
          .details =
              "Row s of the result reduces the rows `x[indices[k]]` with `segment_ids[k] == s`, "
              "and is zero if there are none. `segment_ids` must be sorted, and the result has "
              "`segment_ids[-1] + 1` rows.",
          .differences =
              "Ids may leave gaps and start above 0, as in TensorFlow; MindSpore refuses that in "
              "the Sum and SqrtN forms.",
          .inputs = {{"x", data, {.min = 1}},
                     {"indices", kIndexType, Rank(1)},
                     {"segment_ids", kIndexType, Rank(1)}},
          .outputs = {{"y", data}},
          .infer = InferFromLastId};
}

Primitive WithNumSegments(PrimitivePtr plain) {
  Primitive sized = *plain;
  sized.name += "WithNumSegments";
  sized.summary = fmt::format("{}, with zero rows up to num_segments.", plain->name);
  sized.details = "Each segment id is below `num_segments`, which has one element.";
  sized.differences =
      "`num_segments` may have shape `[1]`, as in MindSpore; TensorFlow takes only a scalar.";
  sized.inputs.push_back(ShapeInput("num_segments", kIndexType, {.max = 1}));
  sized.infer = InferFromSizeInput;
  return sized;
}

Primitive Grad(PrimitivePtr plain, std::string gradient_name) {
  Primitive grad = *plain;
  grad.name += "Grad";
  grad.summary = fmt::format("The gradient of {} for its data; ids may be unsorted.", plain->name);
  grad.details =
      "The first input is the gradient of the result, with a row for each segment. The data had "
      "`output_dim0` rows.";
  grad.differences =
      "MindSpore wants sorted ids. Without entries the result is zero, where TensorFlow leaves it "
      "uninitialised.";
  grad.inputs[0].name = std::move(gradient_name);
  grad.inputs[0].type.allowed = grad.outputs[0].type.allowed = dtypes::kFloat;
  grad.inputs.push_back(ShapeInput("output_dim0", kIndexType, Rank(0)));
  grad.infer = InferFromSizeInput;
  return grad;
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSparseSegmentSum,
         WithRule(Reduction("SparseSegmentSum", "sum", dtypes::kReal),
                  SparseSegmentGradient<kPrimSparseSegmentSumGrad>));
GVAR_DEF(PrimitivePtr, kPrimSparseSegmentMean,
         WithRule(Reduction("SparseSegmentMean", "mean", dtypes::kFloat),
                  SparseSegmentGradient<kPrimSparseSegmentMeanGrad>));
GVAR_DEF(PrimitivePtr, kPrimSparseSegmentSqrtN,
         WithRule(Reduction("SparseSegmentSqrtN", "sum over sqrt(count)", dtypes::kFloat),
                  SparseSegmentGradient<kPrimSparseSegmentSqrtNGrad>));

GVAR_DEF(PrimitivePtr, kPrimSparseSegmentSumWithNumSegments,
         WithNumSegments(kPrimSparseSegmentSum));
GVAR_DEF(PrimitivePtr, kPrimSparseSegmentMeanWithNumSegments,
         WithNumSegments(kPrimSparseSegmentMean));
GVAR_DEF(PrimitivePtr, kPrimSparseSegmentSqrtNWithNumSegments,
         WithNumSegments(kPrimSparseSegmentSqrtN));

GVAR_DEF(PrimitivePtr, kPrimSparseSegmentSumGrad,
         WithRule(Grad(kPrimSparseSegmentSum, "grad"), SparseSegmentGradGradient<Divisor::kOne>));
GVAR_DEF(PrimitivePtr, kPrimSparseSegmentMeanGrad,
         WithRule(Grad(kPrimSparseSegmentMean, "x"), SparseSegmentGradGradient<Divisor::kCount>));
GVAR_DEF(PrimitivePtr, kPrimSparseSegmentSqrtNGrad,
         WithRule(Grad(kPrimSparseSegmentSqrtN, "x"),
                  SparseSegmentGradGradient<Divisor::kSqrtCount>));

namespace ops {

Value SparseSegmentSum(ValueLike x, ValueLike indices, ValueLike segment_ids, NodeOptions options) {
  return Call(kPrimSparseSegmentSum, {x, indices, segment_ids}, std::move(options));
}

Value SparseSegmentMean(ValueLike x, ValueLike indices, ValueLike segment_ids,
                        NodeOptions options) {
  return Call(kPrimSparseSegmentMean, {x, indices, segment_ids}, std::move(options));
}

Value SparseSegmentSqrtN(ValueLike x, ValueLike indices, ValueLike segment_ids,
                         NodeOptions options) {
  return Call(kPrimSparseSegmentSqrtN, {x, indices, segment_ids}, std::move(options));
}

Value SparseSegmentSumWithNumSegments(ValueLike x, ValueLike indices, ValueLike segment_ids,
                                      ValueLike num_segments, NodeOptions options) {
  return Call(kPrimSparseSegmentSumWithNumSegments, {x, indices, segment_ids, num_segments},
              std::move(options));
}

Value SparseSegmentMeanWithNumSegments(ValueLike x, ValueLike indices, ValueLike segment_ids,
                                       ValueLike num_segments, NodeOptions options) {
  return Call(kPrimSparseSegmentMeanWithNumSegments, {x, indices, segment_ids, num_segments},
              std::move(options));
}

Value SparseSegmentSqrtNWithNumSegments(ValueLike x, ValueLike indices, ValueLike segment_ids,
                                        ValueLike num_segments, NodeOptions options) {
  return Call(kPrimSparseSegmentSqrtNWithNumSegments, {x, indices, segment_ids, num_segments},
              std::move(options));
}

Value SparseSegmentSumGrad(ValueLike grad, ValueLike indices, ValueLike segment_ids,
                           ValueLike output_dim0, NodeOptions options) {
  return Call(kPrimSparseSegmentSumGrad, {grad, indices, segment_ids, output_dim0},
              std::move(options));
}

Value SparseSegmentMeanGrad(ValueLike grad, ValueLike indices, ValueLike segment_ids,
                            ValueLike output_dim0, NodeOptions options) {
  return Call(kPrimSparseSegmentMeanGrad, {grad, indices, segment_ids, output_dim0},
              std::move(options));
}

Value SparseSegmentSqrtNGrad(ValueLike grad, ValueLike indices, ValueLike segment_ids,
                             ValueLike output_dim0, NodeOptions options) {
  return Call(kPrimSparseSegmentSqrtNGrad, {grad, indices, segment_ids, output_dim0},
              std::move(options));
}

}  // namespace ops
}  // namespace sporadic
