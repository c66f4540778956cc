#include <sporadic/internal/message.h>
#include <sporadic/internal/registry.h>
#include <sporadic/ops/segment.h>

#include "algorithms/chunks.h"
#include "algorithms/folds.h"
#include "algorithms/radix_sort.h"
#include "algorithms/row_gather.h"

namespace sporadic::cpu {
namespace {

/// The output, after checking the sorted ids that name its rows.
Tensor& AllocateSegments(KernelContext& context, const Indices& ids) {
  Shape shape = context.output_shape(0);
  if (shape[0] == kUnknown) {
    CheckSortedInRange(context, ids, {INT64_MAX, "the segments that int64 can count"});
    shape[0] = ids[ids.size() - 1] + 1;
  } else {
    CheckSortedInRange(context, ids, {shape[0], "the value of num_segments"});
  }
  return context.AllocateOutput(0, shape);
}

template <Function kFunction>
void FoldSortedSegments(KernelContext& context) {
  const Indices ids = IndexInput(context, 1);
  Tensor& y = AllocateSegments(context, ids);
  if (y.size() == 0) return;
  FoldGroups(context, kFunction, {PointersOfSorted(context, ids, y.dim(0)), {}}, context.input(0),
             y, Start::kFirstOrZero);
}

template <Function kFunction>
void FoldUnsortedSegments(KernelContext& context) {
  const Indices ids = IndexInput(context, 1);
  const int64_t segments = context.output_shape(0)[0];
  if (const auto at =
          FindFirst(context, 0, ids.size(), [=](int64_t k) { return ids[k] >= segments; })) {
    Fail("element {} of segment_ids is {}, and not below num_segments = {}", *at, ids[*at],
         segments);
  }
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  const auto keys = Tabulate<int64_t>(context, ids.size(),
                                      [=](int64_t k) { return ids[k] < 0 ? segments : ids[k]; });
  FoldGroups(context, kFunction, GroupKept(context, keys, segments), context.input(0), y);
}

/// The plain forms, and those with `num_segments`.
class SegmentReduce final : public KernelMod {
 public:
  explicit SegmentReduce(Divisor divisor) : divisor_(divisor) {}

  void Launch(KernelContext& context) const override {
    const auto [x, indices, segment_ids] = context.inputs<3>();
    const Indices ids("segment_ids", segment_ids);
    Tensor& y = AllocateSegments(context, ids);
    RowGather gather{
        .sources = {"indices", indices}, .source_bound = "the rows of x", .divisor = divisor_};
    // Rows without elements may be far too many to point to.
    if (y.size() > 0) gather.pointers = PointersOfSorted(context, ids, y.dim(0));
    GatherRows(context, gather, x, y);
  }

 private:
  Divisor divisor_;
};

/// The forward gather transposed: sorted by index, the entries gather rows of the gradient.
class SegmentReduceGrad final : public KernelMod {
 public:
  explicit SegmentReduceGrad(Divisor divisor) : divisor_(divisor) {}

  void Launch(KernelContext& context) const override {
    constexpr std::string_view kGradientRows = "the rows of the gradient";
    const auto [gradient, indices, segment_ids] = context.inputs<3>();
    const Indices targets("indices", indices);
    const Indices ids("segment_ids", segment_ids);
    const int64_t rows = context.output_shape(0)[0];
    CheckInRange(context, targets, {rows, "the value of output_dim0"});
    CheckInRange(context, ids, {gradient.dim(0), kGradientRows});
    Tensor& y = context.AllocateOutput(0);
    if (y.size() == 0) return;

    const Groups by_target = GroupByKey(context, Widen(context, targets), rows);
    const auto segments =
        Tabulate<int64_t>(context, ids.size(), [=](int64_t k) { return ids[by_target.order[k]]; });
    const RowGather gather{.pointers = by_target.pointers,
                           .sources = {"segment_ids", segments},
                           .source_bound = kGradientRows,
                           .weights = Weights(context, gradient, segments)};
    GatherRows(context, gather, gradient, y);
  }

 private:
  const void* Weights(KernelContext& context, const Tensor& gradient,
                      std::span<const int64_t> segments) const {
    if (divisor_ == Divisor::kOne) return nullptr;
    const auto counts = Tabulate<int64_t>(context, gradient.dim(0), [](int64_t) { return 0; });
    for (const int64_t segment : segments) ++counts[segment];
    return Dispatch<dtypes::kFloat>(gradient.dtype(), [&]<class T>() -> const void* {
      using Weight = Accumulator<T>;
      const auto weight = [&](int64_t k) {
        return 1 / DivisorValue<Weight>(divisor_, counts[segments[k]]);
      };
      return Tabulate<Weight>(context, std::ssize(segments), weight).data();
    });
  }

  Divisor divisor_;
};

const KernelRegistration kSegmentKernels[] = {
    {kPrimSegmentSum, kCpu, MakeKernel(FoldSortedSegments<Function::kAdd>)},
    {kPrimSegmentMax, kCpu, MakeKernel(FoldSortedSegments<Function::kMaximum>)},
    {kPrimSegmentMin, kCpu, MakeKernel(FoldSortedSegments<Function::kMinimum>)},
    {kPrimUnsortedSegmentSum, kCpu, MakeKernel(FoldUnsortedSegments<Function::kAdd>)},
    {kPrimUnsortedSegmentProd, kCpu, MakeKernel(FoldUnsortedSegments<Function::kMul>)},
    {kPrimUnsortedSegmentMax, kCpu, MakeKernel(FoldUnsortedSegments<Function::kMaximum>)},
    {kPrimUnsortedSegmentMin, kCpu, MakeKernel(FoldUnsortedSegments<Function::kMinimum>)},
    {kPrimSparseSegmentSum, kCpu, MakeKernel<SegmentReduce>(Divisor::kOne)},
    {kPrimSparseSegmentMean, kCpu, MakeKernel<SegmentReduce>(Divisor::kCount)},
    {kPrimSparseSegmentSqrtN, kCpu, MakeKernel<SegmentReduce>(Divisor::kSqrtCount)},
    {kPrimSparseSegmentSumWithNumSegments, kCpu, MakeKernel<SegmentReduce>(Divisor::kOne)},
    {kPrimSparseSegmentMeanWithNumSegments, kCpu, MakeKernel<SegmentReduce>(Divisor::kCount)},
    {kPrimSparseSegmentSqrtNWithNumSegments, kCpu, MakeKernel<SegmentReduce>(Divisor::kSqrtCount)},
    {kPrimSparseSegmentSumGrad, kCpu, MakeKernel<SegmentReduceGrad>(Divisor::kOne)},
    {kPrimSparseSegmentMeanGrad, kCpu, MakeKernel<SegmentReduceGrad>(Divisor::kCount)},
    {kPrimSparseSegmentSqrtNGrad, kCpu, MakeKernel<SegmentReduceGrad>(Divisor::kSqrtCount)},
};

}  // namespace
}  // namespace sporadic::cpu
