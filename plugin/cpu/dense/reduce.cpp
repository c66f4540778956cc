#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// `kBeats` is the comparison that a new best passes.
template <Function kBeats>
void FindExtremes(KernelContext& context) {
  const IndexWriter positions = AllocateIndices(context, 0);
  if (context.input(0).size() == 0) return;
  const Tensor x = Widened(context, context.input(0));
  const AxisSplit split = SplitAtAxis(x.shape(), context.node().attrs);
  Dispatch<kWorkingDTypes>(x.dtype(), [&]<class T>() {
    const auto find = [=, in = Data<T>(x)](int64_t i) {
      const T* const line =
          in + (split.inner == 1 ? i * split.length
                                 : i / split.inner * split.length * split.inner + i % split.inner);
      int64_t place = 0;
      T best = line[0];
      for (int64_t k = 1; k < split.length && !IsNaN(best); ++k) {
        const T element = line[k * split.inner];
        const bool is_nan = IsNaN(element);  // Taken first, so that the choice needs no branch.
        const bool wins = Apply(kBeats, element, best) != 0 || is_nan;
        place = wins ? k : place;
        best = wins ? element : best;
      }
      positions.Set(i, place);
    };
    ForEach(context, split.outer * split.inner, find, split.length);
  });
}

constexpr int64_t kSummedColumns = 256;

/// Some columns of `length` rows, which are `step` apart.
template <class T>
void SumDown(const T* in, T* out, int64_t length, int64_t step, int64_t width, bool is_exclusive) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  Sum sums[kSummedColumns];
  if (width == 1) {
    Sum sum = 0;  // In a register.
    for (int64_t k = 0; k < length; ++k) {
      const Sum before = std::exchange(sum, sum + in[k * step]);
      out[k * step] = static_cast<T>(is_exclusive ? before : sum);
    }
    return;
  }
  std::fill_n(sums, width, 0);
  for (int64_t k = 0; k < length; ++k) {
    for (int64_t j = 0; j < width; ++j) {
      const Sum before = std::exchange(sums[j], sums[j] + in[k * step + j]);
      out[k * step + j] = static_cast<T>(is_exclusive ? before : sums[j]);
    }
  }
}

void RunningSums(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Tensor x = Widened(context, context.input(0));
  const AxisSplit split = SplitAtAxis(x.shape(), context.node().attrs);
  const bool is_exclusive = AttrOf<bool>(context, "exclusive");
  const bool is_reversed = AttrOf<bool>(context, "reverse");
  const int64_t panels = CeilDiv(split.inner, kSummedColumns);
  WriteWidened(context, result, [&](Tensor& sums) {
    Dispatch<kWorkingDTypes>(x.dtype(), [&]<class T>() {
      const auto sum_panel = [=, in = Data<T>(x), out = MutableData<T>(sums)](int64_t job) {
        const int64_t column = job % panels * kSummedColumns;
        const int64_t first =
            (job / panels * split.length + (is_reversed ? split.length - 1 : 0)) * split.inner +
            column;
        SumDown(in + first, out + first, split.length, is_reversed ? -split.inner : split.inner,
                std::min(kSummedColumns, split.inner - column), is_exclusive);
      };
      ForEach(context, split.outer * panels, sum_panel,
              split.length * std::min(kSummedColumns, split.inner));
    });
  });
}

const KernelRegistration kReduceKernels[] = {
    {kPrimArgmax, kCpu, MakeKernel(FindExtremes<Function::kGreater>)},
    {kPrimArgmin, kCpu, MakeKernel(FindExtremes<Function::kLess>)},
    {kPrimCumSum, kCpu, MakeKernel(RunningSums)},
};

}  // namespace
}  // namespace sporadic::cpu
