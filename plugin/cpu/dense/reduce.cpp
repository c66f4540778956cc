#include "algorithms/folds.h"
#include "algorithms/softmax.h"
#include "algorithms/working.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

void ReduceAxes(KernelContext& context, Function function, bool is_mean) {
  const Tensor& x = context.input(0);
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  Tensor totals;
  if (x.size() > 0) {
    totals = Widened(context, x);
    for (const AxisSplit split : ReductionSteps(context.node(), x.shape(), result.shape())) {
      totals = FoldAxis(context, function, std::move(totals), split);
    }
  }
  const int64_t terms = x.size() / result.size();
  WriteWidened(context, result, [&](Tensor& wide) {
    Dispatch<kWorkingDTypes>(wide.dtype(), [&]<class T>() {
      const T neutral = Neutral<T>(function, x.dtype());
      ForEach(context, wide.size(),
              [=, in = Data<T>(totals), out = MutableData<T>(wide)](int64_t i) {
                const T total = terms == 0 ? neutral : in[i];
                out[i] = is_mean ? Mean(total, terms) : total;
              });
    });
  });
}

KernelFactory Reducing(Function function, bool is_mean = false) {
  return MakeKernel([=](KernelContext& context) { ReduceAxes(context, function, is_mean); });
}

void SumStretchedDims(KernelContext& context) {
  if (context.input(0).shape() == context.output_shape(0))
    return context.SetOutput(0, context.input(0));
  ReduceAxes(context, Function::kAdd, false);
}

template <Function kFunction>
void ReduceEntries(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Shape strides = BroadcastStrides(KeptDims(context.node().attrs, x.dims), x.rank);
  const Groups groups = GroupByKey(context, Offsets(context, x, strides), result.size());
  FoldGroups(context, kFunction, groups, context.input(1), result, Start::kFirstOrZero);
}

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

template <SoftmaxForm kForm>
void DenseSoftmax(KernelContext& context) {
  const Tensor& x = context.input(0);
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const int64_t width = x.dim(x.rank() - 1);
  Softmax(
      context,
      Tabulate<int64_t>(context, x.size() / width + 1, [=](int64_t row) { return row * width; }), x,
      result, kForm);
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
    {kPrimSumTo, kCpu, MakeKernel(SumStretchedDims)},
    {kPrimReduceSum, kCpu, Reducing(Function::kAdd)},
    {kPrimReduceMean, kCpu, Reducing(Function::kAdd, true)},
    {kPrimReduceProd, kCpu, Reducing(Function::kMul)},
    {kPrimReduceMax, kCpu, Reducing(Function::kMaximum)},
    {kPrimReduceMin, kCpu, Reducing(Function::kMinimum)},
    {kPrimReduceAny, kCpu, Reducing(Function::kMaximum)},
    {kPrimReduceAll, kCpu, Reducing(Function::kMinimum)},
    {kPrimSparseReduceSum, kCpu, MakeKernel(ReduceEntries<Function::kAdd>)},
    {kPrimSparseReduceMax, kCpu, MakeKernel(ReduceEntries<Function::kMaximum>)},
    {kPrimArgmax, kCpu, MakeKernel(FindExtremes<Function::kGreater>)},
    {kPrimArgmin, kCpu, MakeKernel(FindExtremes<Function::kLess>)},
    {kPrimSoftmax, kCpu, MakeKernel(DenseSoftmax<SoftmaxForm::kPlain>)},
    {kPrimLogSoftmax, kCpu, MakeKernel(DenseSoftmax<SoftmaxForm::kLogarithm>)},
    {kPrimCumSum, kCpu, MakeKernel(RunningSums)},
};

}  // namespace
}  // namespace sporadic::cpu
