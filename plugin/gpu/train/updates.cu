#include <sporadic/internal/updates.h>
#include <sporadic/ops/train.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

template <class T>
Span<T> VariableOf(KernelContext& context, size_t input) {
  return {static_cast<T*>(context.MutableVariable(input)), context.input(input).size()};
}

/// The count of Adam's steps is on the device, so it is checked there.
void CheckStep(KernelContext& context) {
  const Span<const int64_t> step = In<int64_t>(context.input(UpdateInputs::kStep));
  Check(
      context, 1, [=] __device__(int64_t) { return IsOutside(step[0], INT64_MAX); },
      kBadStepMessage, [=] __device__(int64_t, Numbers numbers) { numbers(step[0]); });
}

/// A step in which element i of `grad` is for the element `target(i)` of the variables, unless that
/// is negative.
template <UpdateRule kRule, class Float, class Target>
struct Descent {
  static constexpr size_t kSlots = UpdateInputs(kRule).slots;
  using Kept = std::array<Span<Float>, kSlots + 1>;

  void Write(KernelContext& context) const {
    const Span<Float> var = VariableOf<Float>(context, 0);
    const Span<Float> first = kSlots > 0 ? VariableOf<Float>(context, 1) : var;
    const Span<Float> second = kSlots > 1 ? VariableOf<Float>(context, 2) : var;
    const Span<int64_t> step = StepOf(context);
    const Descent own = *this;
    Generate(context, pace, [=] __device__(int64_t) {
      return kRule == UpdateRule::kAdam ? own.given.AtStep(++step[0]) : own.given;
    });
    ForEach(context, grad.size(), [=] __device__(int64_t i) {
      const int64_t at = own.target(i);
      if (at >= 0) Descend<kRule>(own.pace[0], own.grad[i], var[at], first[at], second[at]);
    });
  }

  /// Waits, so that no earlier refusal keeps the saving from happening.
  Kept Save(KernelContext& context) const {
    context.stream().Synchronize();
    Kept kept;
    for (size_t k = 0; k < kept.size(); ++k) {
      const Span<const Float> variable = In<Float>(context.input(k));
      const Target place = target;
      kept[k] = Tabulate<Float>(context, grad.size(), [=] __device__(int64_t i) {
        return place(i) >= 0 ? variable[place(i)] : Float();
      });
    }
    return kept;
  }

  void Undo(KernelContext& context, const Kept& kept) const {
    for (size_t k = 0; k < kept.size(); ++k) {
      const Span<Float> variable = VariableOf<Float>(context, k);
      const Span<Float> old = kept[k];
      const Target place = target;
      ForEach(context, old.size(), [=] __device__(int64_t i) {
        if (place(i) >= 0) variable[place(i)] = old[i];
      });
    }
    const Span<int64_t> step = StepOf(context);
    ForEach(context, step.size(), [=] __device__(int64_t) { --step[0]; });
  }

  static Span<int64_t> StepOf(KernelContext& context) {
    if (kRule != UpdateRule::kAdam) return {};
    return VariableOf<int64_t>(context, UpdateInputs::kStep);
  }

  Span<const Float> grad;
  Target target;
  Pace given;
  Span<Pace> pace;  ///< With Adam's corrections, which one thread on the device makes.
};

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
  const Pace given = Pace::Of(context.node(), context.input(UpdateInputs(kRule).lr));
  if (kRule == UpdateRule::kAdam) CheckStep(context);
  DispatchNumber<kWorkingFloats>(grad.dtype(), [&]<class Float>() {
    const Descent<kRule, Float, Target> step{In<Float>(grad), target, given,
                                             Scratch<Pace>(context, 1)};
    const auto write = [step](KernelContext& writing) { step.Write(writing); };
    if constexpr (std::is_same_v<Target, SameElement>) {
      context.Update(write);
    } else {
      context.Update(write, [&] {
        return
            [step, kept = step.Save(context)](KernelContext& undoing) { step.Undo(undoing, kept); };
      });
    }
  });
}

template <UpdateRule kRule>
void UpdateAll(KernelContext& context) {
  UpdateAt<kRule>(context, context.input(UpdateInputs(kRule).grad), SameElement());
}

template <UpdateRule kRule>
void UpdateRows(KernelContext& context) {
  const Indices indices = IndexInput(context, UpdateInputs(kRule).indices);
  const int64_t height = context.input(0).dim(0);
  CheckInRange(context, indices, {height, kVarRows});
  const Tensor& grad = context.input(UpdateInputs(kRule).grad);
  const Shape shape{indices.size(), grad.size() / std::max<int64_t>(indices.size(), 1)};
  const Groups rows =
      FindPaddedRuns(context, Coordinates::OfVector(AsInt64(context, indices)), {height});
  Tensor sums = ScratchTensor(context, grad.dtype(), shape);
  SumGroups(context, rows, grad.Reshape(shape), sums);
  UpdateAt<kRule>(context, sums, ElementOfRow{indices, rows, shape[1]});
}

/// By a copy, since the value may be in memory that the caller will use again.
void AssignVariable(KernelContext& launch) {
  launch.Update([](KernelContext& context) {
    const Tensor& value = context.input(1);
    Tensor variable = TensorAt(context.MutableVariable(0), value.dtype(), value.shape());
    TakeInto(context, value, variable, SameElement());
  });
}

const KernelRegistration kUpdateKernels[] = {
    OnDevice(kPrimAssign, AssignVariable),
    OnDevice(kPrimApplyGradientDescent, UpdateAll<UpdateRule::kGradientDescent>),
    OnDevice(kPrimApplyMomentum, UpdateAll<UpdateRule::kMomentum>),
    OnDevice(kPrimApplyAdagrad, UpdateAll<UpdateRule::kAdagrad>),
    OnDevice(kPrimApplyAdam, UpdateAll<UpdateRule::kAdam>),
    OnDevice(kPrimSparseApplyGradientDescent, UpdateRows<UpdateRule::kGradientDescent>),
    OnDevice(kPrimSparseApplyMomentum, UpdateRows<UpdateRule::kMomentum>),
    OnDevice(kPrimSparseApplyAdagrad, UpdateRows<UpdateRule::kAdagrad>),
    OnDevice(kPrimSparseApplyAdam, UpdateRows<UpdateRule::kAdam>),
};

}  // namespace
}  // namespace sporadic::gpu
