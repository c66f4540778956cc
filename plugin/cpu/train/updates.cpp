#include <sporadic/ops/train.h>

#include <array>

#include "kernels.h"
#include "simd/descent.h"

namespace sporadic::cpu {
namespace {

/// One step on a node's variables. Making it is the last thing that may fail.
class Descent {
 public:
  Descent(KernelContext& context, UpdateRule rule)
      : pace_(Pace::Of(context.node(), context.input(UpdateInputs(rule).lr))),
        descend_(ChooseDescent(rule, context.input(0).dtype())),
        element_size_(SizeOf(context.input(0).dtype())) {
    for (size_t i = 0; i < variables_.size(); ++i) {
      variables_[i] = i <= UpdateInputs(rule).slots ? static_cast<char*>(context.MutableVariable(i))
                                                    : variables_[0];
    }
    if (rule == UpdateRule::kAdam) pace_ = pace_.AtStep(CountStep(context));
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
  static int64_t CountStep(KernelContext& context) {
    const int64_t taken = context.input(UpdateInputs::kStep).integer(0);
    if (taken < 0 || taken == INT64_MAX) Fail("step = {} is outside [0, 2^63 - 1)", taken);
    return *static_cast<int64_t*>(context.MutableVariable(UpdateInputs::kStep)) = taken + 1;
  }

  Pace pace_;
  DescentFunction descend_;
  int64_t element_size_;
  std::array<char*, 3> variables_{};
};

template <UpdateRule kRule>
void UpdateAll(KernelContext& context) {
  const Tensor& grad = context.input(UpdateInputs(kRule).grad);
  const Descent descent(context, kRule);
  ForEachChunk(context, grad.size(),
               [&](int64_t begin, int64_t end) { descent.Apply(grad, begin, begin, end - begin); });
}

template <UpdateRule kRule>
void UpdateRows(KernelContext& context) {
  constexpr int64_t kRowsAhead = 8;
  constexpr int64_t kMissCost = 32;
  const std::span<const int64_t> indices =
      Widen(context, IndexInput(context, UpdateInputs(kRule).indices));
  const int64_t count = std::ssize(indices);
  const int64_t height = context.input(0).dim(0);
  CheckInRange(context, {"indices", indices}, {height, "the rows of var"});
  Tensor grad = context.input(UpdateInputs(kRule).grad);
  const int64_t width = grad.size() / std::max<int64_t>(count, 1);

  const Groups rows = FindRuns(context, Coordinates::OfVector(indices, height), 1);
  Order sources = rows.order;
  if (rows.size() < count) {
    Tensor sums = ScratchTensor(context, grad.dtype(), {rows.size(), width});
    SumGroups(context, rows, grad.Reshape({count, width}), sums);
    grad = std::move(sums);
    sources = {};
  }

  const Descent descent(context, kRule);
  const auto start_of = [&](int64_t g) { return indices[rows.first(g)] * width; };
  const auto update = [&](int64_t g) {
    if (g + kRowsAhead < rows.size()) descent.Prefetch(start_of(g + kRowsAhead), width);
    descent.Apply(grad, sources[g] * width, start_of(g), width);
  };
  ForEach(context, rows.size(), update, width + kMissCost);
}

void AssignVariable(KernelContext& context) { context.SetVariable(0, context.input(1)); }

const KernelRegistration kUpdateKernels[] = {
    {kPrimAssign, kCpu, MakeKernel(AssignVariable)},
    {kPrimApplyGradientDescent, kCpu, MakeKernel(UpdateAll<UpdateRule::kGradientDescent>)},
    {kPrimApplyAdagrad, kCpu, MakeKernel(UpdateAll<UpdateRule::kAdagrad>)},
    {kPrimApplyAdam, kCpu, MakeKernel(UpdateAll<UpdateRule::kAdam>)},
    {kPrimSparseApplyGradientDescent, kCpu, MakeKernel(UpdateRows<UpdateRule::kGradientDescent>)},
    {kPrimSparseApplyAdagrad, kCpu, MakeKernel(UpdateRows<UpdateRule::kAdagrad>)},
    {kPrimSparseApplyAdam, kCpu, MakeKernel(UpdateRows<UpdateRule::kAdam>)},
};

}  // namespace
}  // namespace sporadic::cpu
