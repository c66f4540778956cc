#include <sporadic/internal/array.h>
#include <sporadic/internal/reduction.h>

#include "algorithms/strided.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

void Relabel(KernelContext& context) {
  context.SetOutput(0, context.input(0).Reshape(context.output_shape(0)));
}

template <class T>
void CountUpIn(KernelContext& context, Span<T> out) {
  const T start = context.input(0).values<T>()[0];
  const T delta = context.input(2).values<T>()[0];
  Generate(context, out, [=] __device__(int64_t i) { return RangeElement(start, delta, i); });
}

void CountUp(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  DispatchNumber<kRangeDTypes>(result.dtype(),
                               [&]<class T>() { CountUpIn(context, Out<T>(result)); });
}

void CopyView(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() > 0)
    TakeInto(context, context.input(0), result, Walker(context, ViewOf(context)));
}

/// Concat and Stack.
void JoinPieces(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const AxisSplit split = SplitAtAxis(result.shape(), context.node().attrs);
  const Elements out(result);
  int64_t left = 0;
  for (size_t k = 0; k < context.list_size(0); ++k) {
    const Elements piece(context.input(0, k));
    const int64_t width = piece.size() / split.outer;
    ForEach(context, piece.size(), [=] __device__(int64_t i) {
      out.Set(i / width * split.length * split.inner + left + i % width, piece, i);
    });
    left += width;
  }
}

/// Fills `result`, which has elements, with these rows of the first input.
void TakeRows(KernelContext& context, Ints rows, Tensor& result) {
  const int64_t width = result.size() / rows.size();
  TakeInto(context, context.input(0), result,
           [=] __device__(int64_t i) { return rows[i / width] * width + i % width; });
}

void GatherSlices(KernelContext& context) {
  const Indices indices = context.input(1);
  const GatherLayout layout(context.input(0).shape(), context.input(1).shape(),
                            context.node().attrs);
  CheckInRange(context, "indices", indices, {layout.length, "the dim axis of params"});
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Ints rows = Tabulate(context, layout.rows(), [=] __device__(int64_t i) {
    return indices[layout.IndexOf(i)] + layout.FirstRow(i);
  });
  TakeRows(context, rows, result);
}

void GatherAtCoordinates(KernelContext& context) {
  const auto [params, indices] = context.inputs<2>();
  const int64_t depth = indices.dim(indices.rank() - 1);
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0 && indices.size() == 0) return;
  const Shape dims = Leading(params.shape(), depth);
  const Coordinates x = CheckedCoordinates(
      context, "indices",
      indices.Reshape({Leading(indices.shape(), indices.rank() - 1).size(), depth}), dims);
  if (result.size() > 0) TakeRows(context, Offsets(context, x, dims, depth), result);
}

void FindNonZero(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Span<const uint8_t> holds = In<uint8_t>(Converted(context, x, DType::kBool));
  const Ints found = Select(context, x.size(), [=] __device__(int64_t i) { return holds[i] != 0; });
  const Unravel unravel(context, x.shape());
  const int64_t rank = x.rank();
  Generate(context, Out<int64_t>(context.AllocateOutput(0, {found.size(), rank})),
           [=] __device__(int64_t i) { return unravel(found[i / rank], i % rank); });
}

const bool kStridedKernels = [] {
  for (const PrimitivePtr* primitive : kStridedOperators) OnGpu(*primitive, CopyView);
  return true;
}();

const KernelRegistration kArrayKernels[] = {
    OnGpu(kPrimTensorShape, [](KernelContext&) {}),  // Inference gives its value.
    OnGpu(kPrimStopGradient, Relabel),
    OnGpu(kPrimReshape, Relabel),
    OnGpu(kPrimExpandDims, Relabel),
    OnGpu(kPrimSqueeze, Relabel),
    OnGpu(kPrimRange, CountUp),
    OnGpu(kPrimConcat, JoinPieces),
    OnGpu(kPrimStack, JoinPieces),
    OnGpu(kPrimGather, GatherSlices),
    OnGpu(kPrimGatherNd, GatherAtCoordinates),
    OnGpu(kPrimNonZero, FindNonZero),
};

}  // namespace
}  // namespace sporadic::gpu
