#include <sporadic/ops/segment.h>

#include "algorithms/folds.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// The output, after checking the sorted ids that name its rows.
Tensor& AllocateSegments(KernelContext& context, Indices ids) {
  Shape shape = context.output_shape(0);
  if (shape[0] == kUnknown) {
    CheckSortedInRange(context, "segment_ids", ids,
                       {INT64_MAX, "the segments that int64 can count"});
    shape[0] = ReadIndex(context, ids, ids.size() - 1) + 1;
  } else {
    CheckSortedInRange(context, "segment_ids", ids, {shape[0], "the value of num_segments"});
  }
  return context.AllocateOutput(0, shape);
}

template <Function kFunction>
void FoldSortedSegments(KernelContext& context) {
  const Indices ids = context.input(1);
  Tensor& y = AllocateSegments(context, ids);
  if (y.size() == 0) return;
  FoldGroups(context, kFunction,
             {PointersOfSorted(context, ids, y.dim(0)), Iota(context, ids.size())},
             context.input(0), y, Start::kFirstOrZero);
}

template <Function kFunction>
void FoldUnsortedSegments(KernelContext& context) {
  const Indices ids = context.input(1);
  const int64_t segments = context.output_shape(0)[0];
  const Span<int64_t> keys = Scratch<int64_t>(context, ids.size());
  const auto write_key = [=] __device__(int64_t k) {
    keys[k] = ids[k] < 0 ? segments : ids[k];
    return ids[k] >= segments;
  };
  Check(context, ids.size(), write_key,
        "element {} of segment_ids is {}, and not below num_segments = {}",
        [=] __device__(int64_t k, Numbers numbers) { numbers(k, ids[k], segments); });
  Tensor& y = context.AllocateOutput(0);
  if (y.size() > 0)
    FoldGroups(context, kFunction, GroupKept(context, keys, segments), context.input(0), y);
}

template <Divisor kDivisor>
void SegmentReduce(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Indices ids = context.input(2);
  Tensor& y = AllocateSegments(context, ids);
  RowGather gather{.sources = context.input(1), .divisor = kDivisor};
  // Rows without elements may be far too many to point to.
  if (y.size() > 0) gather.pointers = PointersOfSorted(context, ids, y.dim(0));
  GatherRows(context, gather, x, y, {"indices", "the rows of x"});
}

template <class Float>
const void* InverseDivisors(KernelContext& context, Divisor divisor, Ints segments, Ints members) {
  return Tabulate<Float>(context, segments.size(),
                         [=] __device__(int64_t k) {
                           return 1 / DivisorValue<Float>(
                                          divisor, members[segments[k] + 1] - members[segments[k]]);
                         })
      .data();
}

/// The forward gather transposed: sorted by index, the entries gather rows of the gradient.
template <Divisor kDivisor>
void SegmentReduceGrad(KernelContext& context) {
  const Tensor& gradient = context.input(0);
  const int64_t rows = context.output_shape(0)[0];
  CheckInRange(context, "indices", context.input(1), {rows, "the value of output_dim0"});
  CheckInRange(context, "segment_ids", context.input(2),
               {gradient.dim(0), "the rows of the gradient"});
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;

  const Ints ids = Column(context, Coordinates::OfVector(context.input(2)), 0);
  const Sorted by_target = SortPairs(
      context, Column(context, Coordinates::OfVector(context.input(1)), 0), ids, BitsBelow(rows));
  RowGather gather{PointersOfSorted(context, by_target.keys, rows), by_target.values};
  if (kDivisor != Divisor::kOne) {
    const Ints members = GroupByKey(context, ids, gradient.dim(0)).pointers;
    const auto weigh =
        y.dtype() == DType::kFloat64 ? InverseDivisors<double> : InverseDivisors<float>;
    gather.weights = weigh(context, kDivisor, by_target.values, members);
  }
  GatherRows(context, gather, gradient, y);
}

const KernelRegistration kSegmentKernels[] = {
    OnGpu(kPrimSegmentSum, FoldSortedSegments<Function::kAdd>),
    OnGpu(kPrimSegmentMax, FoldSortedSegments<Function::kMaximum>),
    OnGpu(kPrimSegmentMin, FoldSortedSegments<Function::kMinimum>),
    OnGpu(kPrimUnsortedSegmentSum, FoldUnsortedSegments<Function::kAdd>),
    OnGpu(kPrimUnsortedSegmentProd, FoldUnsortedSegments<Function::kMul>),
    OnGpu(kPrimUnsortedSegmentMax, FoldUnsortedSegments<Function::kMaximum>),
    OnGpu(kPrimUnsortedSegmentMin, FoldUnsortedSegments<Function::kMinimum>),
    OnGpu(kPrimSparseSegmentSum, SegmentReduce<Divisor::kOne>),
    OnGpu(kPrimSparseSegmentMean, SegmentReduce<Divisor::kCount>),
    OnGpu(kPrimSparseSegmentSqrtN, SegmentReduce<Divisor::kSqrtCount>),
    OnGpu(kPrimSparseSegmentSumWithNumSegments, SegmentReduce<Divisor::kOne>),
    OnGpu(kPrimSparseSegmentMeanWithNumSegments, SegmentReduce<Divisor::kCount>),
    OnGpu(kPrimSparseSegmentSqrtNWithNumSegments, SegmentReduce<Divisor::kSqrtCount>),
    OnGpu(kPrimSparseSegmentSumGrad, SegmentReduceGrad<Divisor::kOne>),
    OnGpu(kPrimSparseSegmentMeanGrad, SegmentReduceGrad<Divisor::kCount>),
    OnGpu(kPrimSparseSegmentSqrtNGrad, SegmentReduceGrad<Divisor::kSqrtCount>),
};

}  // namespace
}  // namespace sporadic::gpu
