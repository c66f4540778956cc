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

template <class W>
void FoldSorted(KernelContext& context, Function function, Groups groups, Span<const W> in,
                W neutral, W if_empty, Span<W> out) {
  const int64_t width = out.size() / groups.size();
  const Span<W> rows = Tabulate<W>(context, in.size(), [=] __device__(int64_t i) {
    return in[groups.order[i / width] * width + i % width];
  });
  const Ints group_at = Tabulate(context, in.size() / width, [=] __device__(int64_t place) {
    return RowOf(groups.pointers, place);
  });
  // At each level, every kFanIn-th of a group's remaining rows takes in those after it.
  for (int64_t stride = 1; stride < group_at.size(); stride *= kFanIn) {
    ForEach(context, rows.size(), [=] __device__(int64_t i) {
      const int64_t place = i / width;
      const int64_t g = group_at[place];
      if (g == groups.size() || (place - groups.pointers[g]) % (stride * kFanIn) != 0) return;
      const int64_t reach = std::min(stride * kFanIn, groups.pointers[g + 1] - place);
      for (int64_t k = stride; k < reach; k += stride)
        rows[i] = Fold(function, rows[i], rows[i + k * width]);
    });
  }
  Generate(context, out, [=] __device__(int64_t i) {
    const int64_t g = i / width;
    return groups.length(g) == 0
               ? if_empty
               : Fold(function, neutral, rows[groups.pointers[g] * width + i % width]);
  });
}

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

void FoldWidenedGroups(KernelContext& context, Function function, const Groups& groups,
                       const Tensor& rows, DType dtype, Start start, Tensor& totals) {
  DispatchNumber<kWorkingDTypes>(rows.dtype(), [&]<class W>() {
    const W neutral = Neutral<W>(function, dtype, start == Start::kNeutral);
    FoldSorted<W>(context, function, groups, In<W>(rows), neutral,
                  start == Start::kNeutral ? neutral : 0, Out<W>(totals));
    if constexpr (std::is_floating_point_v<W>)
      RefoldNaNs<W>(context, function, groups, In<W>(rows), Out<W>(totals));
  });
}

}  // namespace sporadic::gpu
