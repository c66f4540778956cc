#include <sporadic/internal/updates.h>
#include <sporadic/ops/train.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

template <class T>
Span<T> VariableOf(KernelContext& context, size_t input) {
  return {static_cast<T*>(context.MutableVariable(input)), context.input(input).size()};
}

/// The count of Adam's steps is on the device, so one thread there makes the corrections.
Span<const Pace> TakeStep(KernelContext& context, UpdateRule rule, Pace pace) {
  if (rule != UpdateRule::kAdam) return Upload(context, std::vector{pace});
  const Span<int64_t> step = VariableOf<int64_t>(context, UpdateInputs::kStep);
  Check(
      context, 1, [=] __device__(int64_t) { return IsOutside(step[0], INT64_MAX); },
      "step = {} is outside [0, 2^63 - 1)",
      [=] __device__(int64_t, Numbers numbers) { numbers(step[0]); });
  return Tabulate<Pace>(context, 1, [=] __device__(int64_t) { return pace.AtStep(++step[0]); });
}

/// Element i of `grad` is for the element `target(i)` of the variables, unless that is negative.
template <UpdateRule kRule, class Float, class Target>
void DescendAt(KernelContext& context, Span<const Float> grad, Target target) {
  constexpr UpdateInputs kAt(kRule);
  const Pace given = Pace::Of(context.node(), context.input(kAt.lr));
  const Span<Float> var = VariableOf<Float>(context, 0);
  const Span<Float> first = kAt.slots > 0 ? VariableOf<Float>(context, 1) : var;
  const Span<Float> second = kAt.slots > 1 ? VariableOf<Float>(context, 2) : var;
  const Span<const Pace> pace = TakeStep(context, kRule, given);
  ForEach(context, grad.size(), [=] __device__(int64_t i) {
    const int64_t at = target(i);
    if (at >= 0) Descend<kRule>(pace[0], grad[i], var[at], first[at], second[at]);
  });
}

struct SameElement {
  __device__ int64_t operator()(int64_t i) const { return i; }
};

/// For the sums of `groups`, of which the last may be empty.
struct ElementOfRow {
  __device__ int64_t operator()(int64_t i) const {
    const int64_t g = i / width;
    return groups.length(g) == 0 ? -1 : indices[groups.first(g)] * width + i % width;
  }

  Indices indices;
  Groups groups;
  int64_t width;
};

template <UpdateRule kRule, class Target>
void UpdateAt(KernelContext& context, const Tensor& grad, Target target) {
  DispatchNumber<kWorkingFloats>(
      grad.dtype(), [&]<class Float>() { DescendAt<kRule>(context, In<Float>(grad), target); });
}

template <UpdateRule kRule>
void UpdateAll(KernelContext& context) {
  UpdateAt<kRule>(context, context.input(UpdateInputs(kRule).grad), SameElement());
}

template <UpdateRule kRule>
void UpdateRows(KernelContext& context) {
  const Indices indices = context.input(UpdateInputs(kRule).indices);
  const int64_t height = context.input(0).dim(0);
  CheckInRange(context, "indices", indices, {height, "the rows of var"});
  const Tensor& grad = context.input(UpdateInputs(kRule).grad);
  const Shape shape{indices.size(), grad.size() / std::max<int64_t>(indices.size(), 1)};
  const Runs rows = FindRuns(context, Coordinates::OfVector(indices), {height});
  Tensor sums = ScratchTensor(context, grad.dtype(), shape);
  SumGroups(context, rows, grad.Reshape(shape), sums);
  UpdateAt<kRule>(context, sums, ElementOfRow{indices, rows, shape[1]});
}

/// Unlike `SetVariable`, a copy does not make the host wait.
void AssignVariable(KernelContext& context) {
  const Tensor& value = context.input(1);
  Tensor variable = TensorAt(context.MutableVariable(0), value.dtype(), value.shape());
  TakeInto(context, value, variable, SameElement());
}

const KernelRegistration kUpdateKernels[] = {
    OnGpu(kPrimAssign, AssignVariable),
    OnGpu(kPrimApplyGradientDescent, UpdateAll<UpdateRule::kGradientDescent>),
    OnGpu(kPrimApplyAdagrad, UpdateAll<UpdateRule::kAdagrad>),
    OnGpu(kPrimApplyAdam, UpdateAll<UpdateRule::kAdam>),
    OnGpu(kPrimSparseApplyGradientDescent, UpdateRows<UpdateRule::kGradientDescent>),
    OnGpu(kPrimSparseApplyAdagrad, UpdateRows<UpdateRule::kAdagrad>),
    OnGpu(kPrimSparseApplyAdam, UpdateRows<UpdateRule::kAdam>),
};

}  // namespace
}  // namespace sporadic::gpu
