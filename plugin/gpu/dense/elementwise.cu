#include <sporadic/internal/eigen_log.h>
#include <sporadic/internal/elementwise.h>

#include "algorithms/strided.h"
#include "fusion/chain.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

void CheckIntegerOperand(KernelContext& context, Function function, const Tensor& y) {
  if (Divides(function)) {
    RefuseAt(context, FindZero(context, y), kZeroDivisorMessage,
             [] __device__(int64_t i, Numbers numbers) { numbers(i); });
  } else if (function == Function::kPow && dtypes::kSigned.contains(y.dtype())) {
    const Reals exponents(y);
    Check(
        context, y.size(), [=] __device__(int64_t i) { return exponents.Get<int64_t>(i) < 0; },
        kNegativeExponentMessage,
        [=] __device__(int64_t i, Numbers numbers) { numbers(i, exponents.Get<int64_t>(i)); });
  }
}

/// One kernel for each working type serves every function: all threads take the same branches.
template <class W>
void MapElements(KernelContext& context, Function listed, Tensor& result) {
  const AppliedFunction applied = FunctionOf(context.node(), listed);
  const Function function = applied.function;
  const bool is_binary = context.node().inputs.size() == 2;
  const Tensor& x = context.input(0);
  const Tensor& y = context.input(is_binary ? 1 : 0);
  if (std::is_integral_v<W>) CheckIntegerOperand(context, function, y);
  const auto scalar = static_cast<W>(applied.operand.value_or(0));
  const Walker x_offset = Broadcast(context, x, result);
  const Walker y_offset = Broadcast(context, y, result);
  const Reals a(x);
  const Reals b(y);
  const Reals out(result);
  ForEach(context, result.size(), [=] __device__(int64_t i) {
    out.Set(i, Apply(function, a.Get<W>(x_offset(i)), is_binary ? b.Get<W>(y_offset(i)) : scalar));
  });
}

void Elementwise(KernelContext& context, Function function) {
  const Tensor& x = context.input(0);
  if (function == Function::kIdentity && context.output_dtype(0) == x.dtype())
    return context.SetOutput(0, x);
  if (x.dtype() == DType::kFloat32 && context.output_dtype(0) == x.dtype()) {
    const bool is_binary = context.node().inputs.size() == 2;
    const ChainStep step{FunctionOf(context.node(), function),
                         is_binary ? std::optional<size_t>(1) : std::nullopt};
    return RunChain(context, {&step, 1});
  }
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  DispatchNumber<kWorkingDTypes>(WorkingDType(x.dtype()),
                                 [&]<class W>() { MapElements<W>(context, function, result); });
}

template <class T>
void MapEigenLog(KernelContext& context) {
  const bool plus_one = AttrOf<bool>(context, "plus_one");
  const Span<const T> x = In<T>(context.input(0));
  const int64_t whole = eigen::LogsInVectors<T>(x.size(), plus_one);
  Generate(context, Out<T>(context.AllocateOutput(0)), [=] __device__(int64_t i) {
    if (i >= whole) return eigen::ScalarLog<T>(x[i], plus_one);
    return plus_one ? eigen::VectorLog1p<T>(x[i]) : eigen::VectorLog<T>(x[i]);
  });
}

void EigenLog(KernelContext& context) {
  DispatchNumber<kWorkingFloats>(context.output_dtype(0),
                                 [&]<class T>() { MapEigenLog<T>(context); });
}

void SelectByCondition(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Span<const uint8_t> holds = In<uint8_t>(context.input(0));
  const Elements x(context.input(1));
  const Elements y(context.input(2));
  const Elements out(result);
  const Walker condition_offset = Broadcast(context, context.input(0), result);
  const Walker x_offset = Broadcast(context, context.input(1), result);
  const Walker y_offset = Broadcast(context, context.input(2), result);
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    holds[condition_offset(i)] != 0 ? out.Set(i, x, x_offset(i)) : out.Set(i, y, y_offset(i));
  });
}

void AssertAll(KernelContext& context) {
  const Span<const uint8_t> holds = In<uint8_t>(context.input(0));
  Check(
      context, holds.size(), [=] __device__(int64_t i) { return holds[i] == 0; },
      AssertionMessage(context.node()), [] __device__(int64_t i, Numbers numbers) { numbers(i); });
  context.SetOutput(0, context.input(1));
}

const bool kElementwiseKernels = [] {
  for (const ElementwiseOperator& entry : kElementwiseOperators) {
    OnDevice(*entry.primitive,
             [entry](KernelContext& context) { Elementwise(context, entry.function); });
  }
  return true;
}();

const KernelRegistration kOtherElementwiseKernels[] = {OnDevice(kPrimEigenLog, EigenLog),
                                                       OnDevice(kPrimSelect, SelectByCondition),
                                                       OnDevice(kPrimAssert, AssertAll)};

}  // namespace
}  // namespace sporadic::gpu
