#include <sporadic/ops/train.h>

#include <array>

#include "kernels.h"
#include "simd/descent.h"

namespace sporadic::cpu {
namespace {

/// The pace of this launch. It makes the checks that all steps share.
Pace NextPace(const KernelContext& context, UpdateRule rule) {
  const Pace pace = Pace::Of(context.node(), context.input(UpdateInputs(rule).lr));
  if (rule != UpdateRule::kAdam) return pace;
  const int64_t taken = context.input(UpdateInputs::kStep).integer(0);
  if (taken < 0 || taken == INT64_MAX) Refuse(kBadStepMessage, taken);
  return pace.AtStep(taken + 1);
}

void CountSteps(KernelContext& context, UpdateRule rule, int64_t steps) {
  if (rule != UpdateRule::kAdam) return;
  *static_cast<int64_t*>(context.MutableVariable(UpdateInputs::kStep)) += steps;
}

/// One step on a node's variables, within an `Update`.
class Descent {
 public:
  Descent(KernelContext& context, UpdateRule rule, const Pace& pace)
      : pace_(pace),
        descend_(ChooseDescent(rule, context.input(0).dtype())),
        element_size_(SizeOf(context.input(0).dtype())) {
    for (size_t i = 0; i < variables_.size(); ++i) {
      variables_[i] = i <= UpdateInputs(rule).slots ? static_cast<char*>(context.MutableVariable(i))
                                                    : variables_[0];
    }
    CountSteps(context, rule, 1);
  }

  /// Moves the `count` elements from `to` on, against those of `grad` from `from` on.
  void Apply(const Tensor& grad, int64_t from, int64_t to, int64_t count) const {
    const int64_t offset = to * element_size_;
    descend_(pace_, Data<char>(grad) + from * element_size_, variables_[0] + offset,
             variables_[1] + offset, variables_[2] + offset, count);
  }

  /// The hardware follows a long row by itself.
  void Prefetch(int64_t first, int64_t count) const {
    const int64_t bytes = std::min(count * element_size_, 4 * Memory::kAlignment);
    for (const char* const variable : variables_) {
      for (int64_t line = 0; line < bytes; line += Memory::kAlignment)
        __builtin_prefetch(variable + first * element_size_ + line, 1);
    }
  }

 private:
  Pace pace_;
  DescentFunction descend_;
  int64_t element_size_;
  std::array<char*, 3> variables_{};
};

template <UpdateRule kRule>
void UpdateAll(KernelContext& launch) {
  launch.Update([pace = NextPace(launch, kRule)](KernelContext& context) {
    const Tensor& grad = context.input(UpdateInputs(kRule).grad);
    const Descent descent(context, kRule, pace);
    ForEachChunk(context, grad.size(), [&](int64_t begin, int64_t end) {
      descent.Apply(grad, begin, begin, end - begin);
    });
  });
}

/// Keeps the `count` rows that `start_of` locates, and returns what undoes a step on them.
template <class StartOf>
KernelContext::Action SaveRows(KernelContext& launch, UpdateRule rule, int64_t count, int64_t width,
                               const StartOf& start_of) {
  const int64_t size = SizeOf(launch.input(0).dtype());
  const int64_t bytes = width * size;
  const size_t variables = UpdateInputs(rule).slots + 1;
  std::array<char*, 3> kept{};
  for (size_t i = 0; i < variables; ++i) {
    kept[i] = launch.Scratch<char>(count * bytes).data();
    const auto keep = [=, from = Data<char>(launch.input(i))](int64_t g) {
      std::copy_n(from + start_of(g) * size, bytes, kept[i] + g * bytes);
    };
    ForEach(launch, count, keep, width);
  }
  return [=](KernelContext& context) {
    for (size_t i = 0; i < variables; ++i) {
      const auto put_back = [=, to = static_cast<char*>(context.MutableVariable(i))](int64_t g) {
        std::copy_n(kept[i] + g * bytes, bytes, to + start_of(g) * size);
      };
      ForEach(context, count, put_back, width);
    }
    CountSteps(context, rule, -1);
  };
}

template <UpdateRule kRule>
void UpdateRows(KernelContext& context) {
  constexpr int64_t kRowsAhead = 8;
  constexpr int64_t kMissCost = 32;
  const std::span<const int64_t> indices =
      Widen(context, IndexInput(context, UpdateInputs(kRule).indices));
  const int64_t count = std::ssize(indices);
  const int64_t height = context.input(0).dim(0);
  CheckInRange(context, {"indices", indices}, {height, kVarRows});
  Tensor grad = context.input(UpdateInputs(kRule).grad);
  const int64_t width = grad.size() / std::max<int64_t>(count, 1);

  const Groups rows = FindRuns(context, Coordinates::OfVector(indices), {height});
  Order sources = rows.order;
  if (rows.size() < count) {
    Tensor sums = ScratchTensor(context, grad.dtype(), {rows.size(), width});
    SumGroups(context, rows, grad.Reshape({count, width}), sums);
    grad = std::move(sums);
    sources = {};
  }

  const auto start_of = [=](int64_t g) { return indices[rows.first(g)] * width; };
  const auto write = [=, pace = NextPace(context, kRule)](KernelContext& writing) {
    const Descent descent(writing, kRule, pace);
    const auto update = [&](int64_t g) {
      if (g + kRowsAhead < rows.size()) descent.Prefetch(start_of(g + kRowsAhead), width);
      descent.Apply(grad, sources[g] * width, start_of(g), width);
    };
    ForEach(writing, rows.size(), update, width + kMissCost);
  };
  context.Update(write, [&] { return SaveRows(context, kRule, rows.size(), width, start_of); });
}

void AssignVariable(KernelContext& context) { context.SetVariable(0, context.input(1)); }

const KernelRegistration kUpdateKernels[] = {
    {kPrimAssign, kCpu, MakeKernel(AssignVariable)},
    {kPrimApplyGradientDescent, kCpu, MakeKernel(UpdateAll<UpdateRule::kGradientDescent>)},
    {kPrimApplyMomentum, kCpu, MakeKernel(UpdateAll<UpdateRule::kMomentum>)},
    {kPrimApplyAdagrad, kCpu, MakeKernel(UpdateAll<UpdateRule::kAdagrad>)},
    {kPrimApplyAdam, kCpu, MakeKernel(UpdateAll<UpdateRule::kAdam>)},
    {kPrimSparseApplyGradientDescent, kCpu, MakeKernel(UpdateRows<UpdateRule::kGradientDescent>)},
    {kPrimSparseApplyMomentum, kCpu, MakeKernel(UpdateRows<UpdateRule::kMomentum>)},
    {kPrimSparseApplyAdagrad, kCpu, MakeKernel(UpdateRows<UpdateRule::kAdagrad>)},
    {kPrimSparseApplyAdam, kCpu, MakeKernel(UpdateRows<UpdateRule::kAdam>)},
};

}  // namespace
}  // namespace sporadic::cpu
