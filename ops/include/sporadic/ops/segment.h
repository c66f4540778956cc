#pragma once

#include <sporadic/literal.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentSum;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentMean;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentSqrtN;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentSumWithNumSegments;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentMeanWithNumSegments;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentSqrtNWithNumSegments;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentSumGrad;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentMeanGrad;
SPORADIC_API extern const PrimitivePtr kPrimSparseSegmentSqrtNGrad;
SPORADIC_API extern const PrimitivePtr kPrimSegmentSum;
SPORADIC_API extern const PrimitivePtr kPrimSegmentMean;
SPORADIC_API extern const PrimitivePtr kPrimSegmentMax;
SPORADIC_API extern const PrimitivePtr kPrimSegmentMin;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentSum;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentMean;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentProd;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentMax;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentMin;
SPORADIC_API extern const PrimitivePtr kPrimSegmentSoftmax;

namespace ops {

/// Row `s` of the result reduces the rows `x[indices[k]]` with `segment_ids[k] == s`: their sum,
/// divided by 1, by their number or by its square root. `segment_ids` never decreases.
SPORADIC_API Value SparseSegmentSum(ValueLike x, ValueLike indices, ValueLike segment_ids,
                                    NodeOptions options = {});
SPORADIC_API Value SparseSegmentMean(ValueLike x, ValueLike indices, ValueLike segment_ids,
                                     NodeOptions options = {});
SPORADIC_API Value SparseSegmentSqrtN(ValueLike x, ValueLike indices, ValueLike segment_ids,
                                      NodeOptions options = {});

/// The same, followed by zero rows up to `num_segments`.
SPORADIC_API Value SparseSegmentSumWithNumSegments(ValueLike x, ValueLike indices,
                                                   ValueLike segment_ids, ValueLike num_segments,
                                                   NodeOptions options = {});
SPORADIC_API Value SparseSegmentMeanWithNumSegments(ValueLike x, ValueLike indices,
                                                    ValueLike segment_ids, ValueLike num_segments,
                                                    NodeOptions options = {});
SPORADIC_API Value SparseSegmentSqrtNWithNumSegments(ValueLike x, ValueLike indices,
                                                     ValueLike segment_ids, ValueLike num_segments,
                                                     NodeOptions options = {});

/// The gradient for `x`, which has `output_dim0` rows, given that of the result.
SPORADIC_API Value SparseSegmentSumGrad(ValueLike grad, ValueLike indices, ValueLike segment_ids,
                                        ValueLike output_dim0, NodeOptions options = {});
SPORADIC_API Value SparseSegmentMeanGrad(ValueLike grad, ValueLike indices, ValueLike segment_ids,
                                         ValueLike output_dim0, NodeOptions options = {});
SPORADIC_API Value SparseSegmentSqrtNGrad(ValueLike grad, ValueLike indices, ValueLike segment_ids,
                                          ValueLike output_dim0, NodeOptions options = {});

/// Row `s` of the result reduces the slices `x[k]` with `segment_ids[k] == s`.
SPORADIC_API Value SegmentSum(ValueLike x, ValueLike segment_ids, NodeOptions options = {});
SPORADIC_API Value SegmentMean(ValueLike x, ValueLike segment_ids, NodeOptions options = {});
SPORADIC_API Value SegmentMax(ValueLike x, ValueLike segment_ids, NodeOptions options = {});
SPORADIC_API Value SegmentMin(ValueLike x, ValueLike segment_ids, NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentSum(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                                      NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentMean(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                                       NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentProd(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                                       NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentMax(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                                      NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentMin(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                                      NodeOptions options = {});

/// The softmax along dim 0, among the slices that have one id. The ids may be in any order.
SPORADIC_API Value SegmentSoftmax(ValueLike x, ValueLike segment_ids, ValueLike num_segments,
                                  NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
