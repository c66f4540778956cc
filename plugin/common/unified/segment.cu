#include <sporadic/ops/segment.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

/// The output, after checking the sorted ids that name its rows.
Tensor& AllocateSegments(KernelContext& context, const Indices& ids) {
  Shape shape = context.output_shape(0);
  if (shape[0] == kUnknown) {
    CheckSortedInRange(context, ids, {INT64_MAX, "the segments that int64 can count"});
    shape[0] = ReadIndex(context, ids, ids.size() - 1) + 1;
  } else {
    CheckSortedInRange(context, ids, {shape[0], "the value of num_segments"});
  }
  return context.AllocateOutput(0, shape);
}

template <Function kFunction>
void FoldSortedSegments(KernelContext& context) {
  static_assert(IsFold(kFunction));
  const Indices ids = IndexInput(context, 1);
  Tensor& y = AllocateSegments(context, ids);
  if (y.size() == 0) return;
  FoldGroups(context, kFunction, {PointersOfSorted(context, ids, y.dim(0)), {}}, context.input(0),
             y, Start::kFirstOrZero);
}

template <Function kFunction>
void FoldUnsortedSegments(KernelContext& context) {
  static_assert(IsFold(kFunction));
  const Indices ids = IndexInput(context, 1);
  const int64_t segments = context.output_shape(0)[0];
  Check(
      context, ids.size(), [=] __device__(int64_t k) { return ids[k] >= segments; },
      "element {} of segment_ids is {}, and not below num_segments = {}",
      [=] __device__(int64_t k, Numbers numbers) { numbers(k, ids[k], segments); });
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  FoldGroups(context, kFunction, GroupIds(context, context.input(1), segments), context.input(0),
             y);
}

/// The plain forms, and those with `num_segments`.
template <Divisor kDivisor>
void SegmentReduce(KernelContext& context) {
  const Indices ids = IndexInput(context, 2);
  Tensor& y = AllocateSegments(context, ids);
  RowGather gather{
      .sources = IndexInput(context, 1), .source_bound = "the rows of x", .divisor = kDivisor};
  // Rows without elements may be far too many to point to.
  if (y.size() > 0) gather.pointers = PointersOfSorted(context, ids, y.dim(0));
  GatherRows(context, gather, context.input(0), y);
}

template <class Float>
const void* InverseDivisors(KernelContext& context, Divisor divisor, Ints segments, Ints counts) {
  const auto weight = [=] __device__(int64_t k) {
    return 1 / DivisorValue<Float>(divisor, counts[segments[k]]);
  };
  return Tabulate<Float>(context, std::ssize(segments), weight).data();
}

/// The forward gather transposed: sorted by index, the entries gather rows of the gradient.
template <Divisor kDivisor>
void SegmentReduceGrad(KernelContext& context) {
  const Tensor& gradient = context.input(0);
  const Indices targets = IndexInput(context, 1);
  const Indices ids = IndexInput(context, 2);
  const int64_t rows = context.output_shape(0)[0];
  const Bound of_gradient{gradient.dim(0), "the rows of the gradient"};
  CheckInRange(context, targets, {rows, "the value of output_dim0"});
  CheckInRange(context, ids, of_gradient);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;

  const Groups by_target = GroupByKey(context, Widen(context, targets), rows);
  const Ints segments =
      Tabulate(context, ids.size(), [=] __device__(int64_t k) { return ids[by_target.order[k]]; });
  RowGather gather{.pointers = by_target.pointers,
                   .sources = {ids.name(), segments},
                   .source_bound = of_gradient.meaning};
  if (kDivisor != Divisor::kOne) {
    const auto weigh =
        y.dtype() == DType::kFloat64 ? InverseDivisors<double> : InverseDivisors<float>;
    gather.weights =
        weigh(context, kDivisor, segments, CountKeys(context, segments, gradient.dim(0)));
  }
  GatherRows(context, gather, gradient, y);
}

const KernelRegistration kUnifiedSegmentKernels[] = {
    OnDevice(kPrimSegmentSum, FoldSortedSegments<Function::kAdd>),
    OnDevice(kPrimSegmentMax, FoldSortedSegments<Function::kMaximum>),
    OnDevice(kPrimSegmentMin, FoldSortedSegments<Function::kMinimum>),
    OnDevice(kPrimUnsortedSegmentSum, FoldUnsortedSegments<Function::kAdd>),
    OnDevice(kPrimUnsortedSegmentProd, FoldUnsortedSegments<Function::kMul>),
    OnDevice(kPrimUnsortedSegmentMax, FoldUnsortedSegments<Function::kMaximum>),
    OnDevice(kPrimUnsortedSegmentMin, FoldUnsortedSegments<Function::kMinimum>),
    OnDevice(kPrimSparseSegmentSum, SegmentReduce<Divisor::kOne>),
    OnDevice(kPrimSparseSegmentMean, SegmentReduce<Divisor::kCount>),
    OnDevice(kPrimSparseSegmentSqrtN, SegmentReduce<Divisor::kSqrtCount>),
    OnDevice(kPrimSparseSegmentSumWithNumSegments, SegmentReduce<Divisor::kOne>),
    OnDevice(kPrimSparseSegmentMeanWithNumSegments, SegmentReduce<Divisor::kCount>),
    OnDevice(kPrimSparseSegmentSqrtNWithNumSegments, SegmentReduce<Divisor::kSqrtCount>),
    OnDevice(kPrimSparseSegmentSumGrad, SegmentReduceGrad<Divisor::kOne>),
    OnDevice(kPrimSparseSegmentMeanGrad, SegmentReduceGrad<Divisor::kCount>),
    OnDevice(kPrimSparseSegmentSqrtNGrad, SegmentReduceGrad<Divisor::kSqrtCount>),
};

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
