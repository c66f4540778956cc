#pragma once

#include <sporadic/graph.h>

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
SPORADIC_API extern const PrimitivePtr kPrimSegmentMax;
SPORADIC_API extern const PrimitivePtr kPrimSegmentMin;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentSum;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentProd;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentMax;
SPORADIC_API extern const PrimitivePtr kPrimUnsortedSegmentMin;

namespace ops {

/// Row `s` of the result reduces the rows `x[indices[k]]` with `segment_ids[k] == s`: their sum,
/// divided by 1, by their number or by its square root. `segment_ids` never decreases.
SPORADIC_API Value SparseSegmentSum(Value x, Value indices, Value segment_ids,
                                    NodeOptions options = {});
SPORADIC_API Value SparseSegmentMean(Value x, Value indices, Value segment_ids,
                                     NodeOptions options = {});
SPORADIC_API Value SparseSegmentSqrtN(Value x, Value indices, Value segment_ids,
                                      NodeOptions options = {});

/// The same, followed by zero rows up to `num_segments`.
SPORADIC_API Value SparseSegmentSumWithNumSegments(Value x, Value indices, Value segment_ids,
                                                   Value num_segments, NodeOptions options = {});
SPORADIC_API Value SparseSegmentMeanWithNumSegments(Value x, Value indices, Value segment_ids,
                                                    Value num_segments, NodeOptions options = {});
SPORADIC_API Value SparseSegmentSqrtNWithNumSegments(Value x, Value indices, Value segment_ids,
                                                     Value num_segments, NodeOptions options = {});

/// The gradient for `x`, which has `output_dim0` rows, given that of the result.
SPORADIC_API Value SparseSegmentSumGrad(Value grad, Value indices, Value segment_ids,
                                        Value output_dim0, NodeOptions options = {});
SPORADIC_API Value SparseSegmentMeanGrad(Value grad, Value indices, Value segment_ids,
                                         Value output_dim0, NodeOptions options = {});
SPORADIC_API Value SparseSegmentSqrtNGrad(Value grad, Value indices, Value segment_ids,
                                          Value output_dim0, NodeOptions options = {});

/// Row `s` of the result reduces the slices `x[k]` with `segment_ids[k] == s`.
SPORADIC_API Value SegmentSum(Value x, Value segment_ids, NodeOptions options = {});
SPORADIC_API Value SegmentMax(Value x, Value segment_ids, NodeOptions options = {});
SPORADIC_API Value SegmentMin(Value x, Value segment_ids, NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentSum(Value x, Value segment_ids, Value num_segments,
                                      NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentProd(Value x, Value segment_ids, Value num_segments,
                                       NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentMax(Value x, Value segment_ids, Value num_segments,
                                      NodeOptions options = {});
SPORADIC_API Value UnsortedSegmentMin(Value x, Value segment_ids, Value num_segments,
                                      NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
