#include "algorithms/row_reduction.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// Piece p takes every `pieces`-th element from p on, so neighbouring threads read neighbours.
template <class W>
void FoldPieces(KernelContext& context, Function function, Span<const W> in, AxisSplit split,
                int64_t pieces, Span<W> out) {
  const int64_t step = pieces * split.inner;
  const int64_t slab = split.length * split.inner;
  Generate(context, out, [=] __device__(int64_t i) {
    const int64_t start = i / step * slab;
    W total = in[start + i % step];
    for (int64_t k = i % step + step; k < slab; k += step)
      total = Fold(function, total, in[start + k]);
    return total;
  });
}

/// The fold of a `RowReduction`.
template <class W>
struct Folding {
  using Element = W;
  using Weight = W;
  using Total = W;

  __device__ W Start() const { return neutral; }
  __device__ W Take(W total, W weight, W term) const {
    return Fold(function, total, weight * term);
  }
  __device__ W Merge(W a, W b) const { return Fold(function, a, b); }
  __device__ W Finish(W total, int64_t terms) const { return terms == 0 ? if_empty : total; }

  Function function;
  W neutral;
  W if_empty;
};

template <class W>
void RefoldNaNs(KernelContext& context, Function function, Groups groups, Span<const W> in,
                Span<W> out) {
  const NanRule nans(context.node());
  if (nans.spreads()) return;
  const int64_t width = out.size() / groups.size();
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    if (!IsNaN<W>(out[i])) return;
    const int64_t begin = groups.pointers[i / width];
    const auto term = [&](int64_t k) -> W {
      return in[groups.order[begin + k] * width + i % width];
    };
    out[i] = nans.Refold<W>(function, groups.length(i / width), i % width, width, term);
  });
}

}  // namespace

Tensor FoldAxis(KernelContext& context, Function function, Tensor x, AxisSplit split) {
  while (split.length > 1) {
    const int64_t pieces = CeilDiv(split.length, kFanIn);
    Tensor totals = ScratchTensor(context, x.dtype(), {split.outer, pieces, split.inner});
    DispatchNumber<kWorkingDTypes>(x.dtype(), [&]<class W>() {
      FoldPieces(context, function, In<W>(x), split, pieces, Out<W>(totals));
    });
    x = std::move(totals);
    split.length = pieces;
  }
  return x;
}

void GatherExtremes(KernelContext& context, Function function, const RowGather& gather,
                    const Tensor& table, Tensor& output) {
  DispatchNumber<kWorkingFloats>(table.dtype(), [&]<class W>() {
    ReduceRows(context, Folding<W>{function, Neutral<W>(function, table.dtype()), 0}, gather, table,
               output.size() / output.dim(0), output);
  });
}

void FoldWidenedGroups(KernelContext& context, Function function, const Groups& groups,
                       const Tensor& rows, DType dtype, Start start, Tensor& totals) {
  const int64_t width = totals.size() / groups.size();
  DispatchNumber<kWorkingDTypes>(rows.dtype(), [&]<class W>() {
    const W neutral = Neutral<W>(function, dtype, start == Start::kNeutral);
    ReduceRows(context, Folding<W>{function, neutral, start == Start::kNeutral ? neutral : 0},
               RowsInGroups(groups), rows, width, totals);
    if constexpr (std::is_floating_point_v<W>)
      RefoldNaNs<W>(context, function, groups, In<W>(rows), Out<W>(totals));
  });
}

}  // namespace sporadic::gpu
