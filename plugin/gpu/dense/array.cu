#include <sporadic/internal/reduction.h>

#include "algorithms/strided.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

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

const bool kStridedKernels = [] {
  for (const PrimitivePtr* primitive : kStridedOperators) OnDevice(*primitive, CopyView);
  return true;
}();

const KernelRegistration kArrayKernels[] = {
    OnDevice(kPrimConcat, JoinPieces),
    OnDevice(kPrimStack, JoinPieces),
};

}  // namespace

void TakeRows(KernelContext& context, Ints rows) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const int64_t width = result.size() / rows.size();
  TakeInto(context, context.input(0), result,
           [=] __device__(int64_t i) { return rows[i / width] * width + i % width; });
}

}  // namespace sporadic::gpu
