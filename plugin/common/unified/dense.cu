#include <sporadic/internal/array.h>
#include <sporadic/ops/array.h>
#include <sporadic/ops/train.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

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

void GatherAtCoordinates(KernelContext& context) {
  const auto [params, indices] = context.inputs<2>();
  const int64_t depth = indices.dim(indices.rank() - 1);
  const bool is_empty = context.output_shape(0).size() == 0;
  if (is_empty && indices.size() == 0) return TakeRows(context, {});
  const int64_t count = Leading(indices.shape(), indices.rank() - 1).size();
  const Shape dims = Leading(params.shape(), depth);
  const Coordinates x =
      CheckedCoordinates(context, "indices", indices.Reshape({count, depth}), dims);
  TakeRows(context, is_empty ? Span<int64_t>() : RowMajorOffsets(context, x, dims));
}

constexpr DTypeSet kTestedDTypes = kRealOrBool - dtypes::kSigned;

template <class T>
Ints SelectNonZero(KernelContext& context, Span<const T> x) {
  return Select(context, std::ssize(x),
                [=] __device__(int64_t i) { return static_cast<bool>(x[i]); });
}

void FindNonZero(KernelContext& context) {
  const Tensor& x = context.input(0);
  Ints found;
  DispatchNumber<kTestedDTypes>(SummedAs(x.dtype()),
                                [&]<class T>() { found = SelectNonZero(context, In<T>(x)); });
  const int64_t rank = x.rank();
  const Span<int64_t> out = Out<int64_t>(context.AllocateOutput(0, {std::ssize(found), rank}));
  if (rank == 0) return;
  const Ints dims = Upload(context, x.shape());
  ForEach(context, std::ssize(found), [=] __device__(int64_t i) {
    int64_t rest = found[i];
    for (int64_t d = rank - 1; d > 0; rest /= dims[d--]) out[i * rank + d] = rest % dims[d];
    out[i * rank] = rest;
  });
}

template <class W>
void FinishTotals(KernelContext& context, Function function, bool is_mean, Span<const W> totals,
                  Span<W> out) {
  const int64_t terms = context.input(0).size() / std::ssize(out);
  const W neutral = Neutral<W>(function, context.input(0).dtype());
  Generate(context, out, [=] __device__(int64_t i) {
    const W total = terms == 0 ? neutral : totals[i];
    return is_mean ? Mean(total, terms) : total;
  });
}

void FoldAxes(KernelContext& context, Function function, bool is_mean) {
  const Tensor& x = context.input(0);
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  Tensor totals = Widened(context, x);
  if (x.size() > 0) {
    for (const AxisSplit split : ReductionSteps(context.node(), x.shape(), result.shape()))
      totals = FoldAxis(context, function, std::move(totals), split);
  }
  WriteWidened(context, result, [&](Tensor& wide) {
    DispatchNumber<kWorkingDTypes>(wide.dtype(), [&]<class W>() {
      FinishTotals(context, function, is_mean, In<W>(totals), Out<W>(wide));
    });
  });
}

template <Function kFunction, bool kIsMean = false>
void ReduceAxes(KernelContext& context) {
  static_assert(IsFold(kFunction));
  FoldAxes(context, kFunction, kIsMean);
}

void SumStretchedDims(KernelContext& context) {
  if (context.input(0).shape() == context.output_shape(0))
    return context.SetOutput(0, context.input(0));
  ReduceAxes<Function::kAdd>(context);
}

template <SoftmaxForm kForm>
void DenseSoftmax(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() > 0) SoftmaxOfLines(context, kForm, context.input(0), result);
}

/// Gives the loss, which `fill(logits, loss)` writes in their working dtype.
template <class Fill>
void WriteLoss(KernelContext& context, const Fill& fill) {
  Tensor& result = context.AllocateOutput(0);
  if (context.input(0).size() == 0) return Clear(context, result);
  const Tensor logits = Widened(context, context.input(0));
  WriteWidened(context, result, [&](Tensor& loss) { fill(logits, loss); });
}

/// The `LogSoftmax`, in scratch memory.
Tensor LogProbabilities(KernelContext& context, const Tensor& logits) {
  Tensor result = ScratchTensor(context, logits.dtype(), logits.shape());
  SoftmaxOfLines(context, SoftmaxForm::kLogarithm, logits, result);
  return result;
}

void SoftmaxLoss(KernelContext& context) {
  WriteLoss(context, [&](const Tensor& logits, Tensor& loss) {
    SumCrossEntropy(context, Widened(context, context.input(1)), LogProbabilities(context, logits),
                    loss);
  });
}

template <class Float>
void PickCrossEntropy(KernelContext& context, Indices labels, int64_t classes,
                      Span<const Float> log_probabilities, Span<Float> loss) {
  Generate(context, loss, [=] __device__(int64_t line) {
    return 0 - log_probabilities[line * classes + labels[line]];
  });
}

void SparseSoftmaxLoss(KernelContext& context) {
  const Indices labels = IndexInput(context, 1);
  const int64_t classes = context.input(0).shape()[-1];
  CheckInRange(context, labels, {classes, "the classes of logits"});
  WriteLoss(context, [&](const Tensor& logits, Tensor& loss) {
    DispatchNumber<kWorkingFloats>(loss.dtype(), [&]<class Float>() {
      PickCrossEntropy(context, labels, classes, In<Float>(LogProbabilities(context, logits)),
                       Out<Float>(loss));
    });
  });
}

void SigmoidLosses(KernelContext& context) {
  WriteLoss(context, [&](const Tensor& logits, Tensor& loss) {
    WriteSigmoidLosses(context, logits, Widened(context, context.input(1)), loss);
  });
}

const KernelRegistration kUnifiedDenseKernels[] = {
    OnDevice(kPrimTensorShape, [](KernelContext&) {}),  // Inference gives its value.
    OnDevice(kPrimStopGradient, Relabel),
    OnDevice(kPrimReshape, Relabel),
    OnDevice(kPrimExpandDims, Relabel),
    OnDevice(kPrimSqueeze, Relabel),
    OnDevice(kPrimRange, CountUp),
    OnDevice(kPrimGatherNd, GatherAtCoordinates),
    OnDevice(kPrimNonZero, FindNonZero),
    OnDevice(kPrimSumTo, SumStretchedDims),
    OnDevice(kPrimReduceSum, ReduceAxes<Function::kAdd>),
    OnDevice(kPrimReduceMean, ReduceAxes<Function::kAdd, true>),
    OnDevice(kPrimReduceProd, ReduceAxes<Function::kMul>),
    OnDevice(kPrimReduceMax, ReduceAxes<Function::kMaximum>),
    OnDevice(kPrimReduceMin, ReduceAxes<Function::kMinimum>),
    OnDevice(kPrimReduceAny, ReduceAxes<Function::kMaximum>),
    OnDevice(kPrimReduceAll, ReduceAxes<Function::kMinimum>),
    OnDevice(kPrimSoftmax, DenseSoftmax<SoftmaxForm::kPlain>),
    OnDevice(kPrimLogSoftmax, DenseSoftmax<SoftmaxForm::kLogarithm>),
    OnDevice(kPrimSoftmaxCrossEntropyWithLogits, SoftmaxLoss),
    OnDevice(kPrimSparseSoftmaxCrossEntropyWithLogits, SparseSoftmaxLoss),
    OnDevice(kPrimSigmoidCrossEntropyWithLogits, SigmoidLosses),
};

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
