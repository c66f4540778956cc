#include "kernels.h"
#include "unified/sort.h"

namespace sporadic::gpu {
namespace {

/// The position of each element that is the extreme of its line, or a NaN; for the others, the
/// largest int64.
template <class W>
void MarkExtremes(KernelContext& context, Span<const W> x, Span<const W> extremes, AxisSplit split,
                  Span<int64_t> out) {
  Generate(context, out, [=] __device__(int64_t i) {
    const int64_t row = i / split.inner;
    const bool wins =
        IsNaN(x[i]) || x[i] == extremes[row / split.length * split.inner + i % split.inner];
    return wins ? row % split.length : INT64_MAX;
  });
}

template <Function kFunction>
void FindExtremes(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Tensor x = Widened(context, context.input(0));
  const AxisSplit split = SplitAtAxis(x.shape(), context.node().attrs);
  const Tensor extremes = FoldAxis(context, kFunction, x, split);
  Tensor marks = ScratchTensor(context, DType::kInt64, x.shape());
  DispatchNumber<kWorkingDTypes>(x.dtype(), [&]<class W>() {
    MarkExtremes(context, In<W>(x), In<W>(extremes), split, Out<int64_t>(marks));
  });
  ConvertAll(context, FoldAxis(context, Function::kMinimum, marks, split), result);
}

/// Each thread folds one piece of a line, on top of the running total of the pieces' totals.
template <class W>
void FoldDown(KernelContext& context, Function function, Span<const W> in, AxisSplit split,
              ops::Cumulation how, Span<W> out) {
  // The product of a piece may overflow where no running product does.
  const int64_t reach =
      function == Function::kMul && !std::is_integral_v<W> ? split.length : kFanIn;
  const int64_t pieces = CeilDiv(split.length, reach);
  const int64_t jobs = split.outer * pieces * split.inner;
  const W neutral = Neutral<W>(function, context.output_dtype(0));
  const auto fold_piece = [=] __device__(int64_t job, W total, bool writes) {
    const int64_t piece = job / split.inner;
    const int64_t first = piece % pieces * reach;
    for (int64_t k = first; k < std::min(first + reach, split.length); ++k) {
      const int64_t i =
          (piece / pieces * split.length + (how.reverse ? split.length - 1 - k : k)) * split.inner +
          job % split.inner;
      const W before = total;
      total = Fold(function, total, in[i]);
      if (writes) out[i] = how.exclusive ? before : total;
    }
    return total;
  };
  const Span<W> carries = Scratch<W>(context, pieces > 1 ? jobs : 0);
  if (pieces > 1) {
    const Span<const W> totals = Tabulate<W>(
        context, jobs, [=] __device__(int64_t job) { return fold_piece(job, neutral, false); });
    FoldDown(context, function, totals, {split.outer, pieces, split.inner}, {.exclusive = true},
             carries);
  }
  ForEach(context, jobs, [=] __device__(int64_t job) {
    fold_piece(job, pieces > 1 ? carries[job] : neutral, true);
  });
}

template <Function kFunction>
void RunningTotals(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Tensor x = Widened(context, context.input(0));
  const AxisSplit split = SplitAtAxis(x.shape(), context.node().attrs);
  const ops::Cumulation how{.exclusive = AttrOf<bool>(context, "exclusive"),
                            .reverse = AttrOf<bool>(context, "reverse")};
  WriteWidened(context, result, [&](Tensor& totals) {
    DispatchNumber<kWorkingDTypes>(x.dtype(), [&]<class W>() {
      FoldDown(context, kFunction, In<W>(x), split, how, Out<W>(totals));
    });
  });
}

const KernelRegistration kReduceKernels[] = {
    OnDevice(kPrimArgmax, FindExtremes<Function::kMaximum>),
    OnDevice(kPrimArgmin, FindExtremes<Function::kMinimum>),
    OnDevice(kPrimCumSum, RunningTotals<Function::kAdd>),
    OnDevice(kPrimCumProd, RunningTotals<Function::kMul>),
    OnDevice(kPrimCumMax, RunningTotals<Function::kMaximum>),
    OnDevice(kPrimTopK, RankBySorting),
};

}  // namespace

}  // namespace sporadic::gpu
