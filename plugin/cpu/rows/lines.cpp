#include <sporadic/internal/layer_norm.h>
#include <sporadic/ops.h>

#include "kernels.h"
#include "rows/builder.h"
#include "simd/softmax.h"

// The operators along the dims of a row: reductions, softmax and layer norm.

namespace sporadic::cpu {
namespace {

/// Longer sums are made in pieces, which only the operators' own kernels do.
constexpr int64_t kLongestSum = 4096;

std::optional<Shape> AdmitReduction(RowTrace& trace) {
  const Value x = trace.input(0);
  if (StoredDType(x.abstract().dtype) != DType::kFloat32 || !trace.Rows(x)) return std::nullopt;
  const std::optional<Shape> shape = trace.InferredShape();
  return shape && trace.shape(x).size() / shape->size() <= kLongestSum ? shape : std::nullopt;
}

std::optional<RowLayout> FollowReduction(const RowTrace& trace, const Shape& result) {
  const RowLayout& x = *trace.layout(trace.input(0));
  const auto kept = x.MovedTo(KeptDims(trace.node().attrs, x.shape), x.axis);
  return kept ? RowLayout::Before(kept->after(), result, x.batch) : std::nullopt;
}

void BuildReduction(RowBuilder& builder, const RowNode& traced) {
  const PrimitivePtr op = traced.node->primitive;
  const Function function = op == kPrimReduceMax || op == kPrimReduceAny   ? Function::kMaximum
                            : op == kPrimReduceMin || op == kPrimReduceAll ? Function::kMinimum
                                                                           : Function::kAdd;
  RowView& x = builder.View(traced.node->inputs[0][0]);
  const std::vector<AxisSplit> splits = ReductionSteps(*traced.node, x.shape, traced.layout.row());
  if (splits.empty()) return builder.Set({{}, x.dtype, x.places});
  const int64_t width = traced.layout.row().size();
  const int64_t terms = x.size() / width;
  RowsRef in = builder.Adjacent(x);
  for (const AxisSplit& split : splits) {
    const RowsRef out = &split == &splits.back()
                            ? builder.Result()
                            : builder.NewRows(x.dtype, split.outer * split.inner);
    builder.Emit(split.outer * (split.length * split.inner / 8 + 8),
                 [=, fold = builder.lines().fold](const RowBlock& block) {
                   fold(function, block.Of<const float>(in).data,
                        {split.outer * block.rows, split.length, split.inner},
                        block.Of<float>(out).data);
                 });
    in = out;
  }
  if (op != kPrimReduceMean) return;
  builder.Emit(width, [=](const RowBlock& block) {
    for (float& sum : std::span(block.Of<float>(in).data, block.rows * width))
      sum = Mean(sum, terms);
  });
}

std::optional<Shape> AdmitAlongLastDim(RowTrace& trace) {
  const Value x = trace.input(0);
  if (x.abstract().dtype != DType::kFloat32 || !trace.Rows(x)) return std::nullopt;
  for (size_t i = 1; i < trace.node().inputs.size(); ++i) trace.Whole(trace.input(i));
  return trace.InferredShape();
}

std::optional<RowLayout> FollowAlongLastDim(const RowTrace& trace, const Shape& result) {
  const RowLayout& x = *trace.layout(trace.input(0));
  return x.axis < result.rank() - 1 ? std::optional(x) : std::nullopt;
}

void BuildSoftmax(RowBuilder& builder, const RowNode& traced) {
  RowView& x = builder.View(traced.node->inputs[0][0]);
  const int64_t width = x.shape[-1];
  const int64_t lines = x.size() / width;
  const SoftmaxForm form =
      traced.node->primitive == kPrimSoftmax ? SoftmaxForm::kPlain : SoftmaxForm::kLogarithm;
  std::vector<int64_t> pointers(CeilDiv(2048, width) + 1);
  for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = static_cast<int64_t>(i) * width;
  const RowsRef in = builder.Adjacent(x);
  builder.Emit(
      x.size() + 30 * lines,
      [=, out = builder.Result(), softmax = ChooseSoftmax(DType::kFloat32)](const RowBlock& block) {
        const int64_t most = std::ssize(pointers) - 1;
        for (int64_t line = 0; line < block.rows * lines; line += most) {
          softmax(std::span(pointers).first(std::min(most, block.rows * lines - line) + 1),
                  block.Of<const float>(in).data + line * width,
                  block.Of<float>(out).data + line * width, form);
        }
      });
}

void BuildLayerNorm(RowBuilder& builder, const RowNode& traced) {
  const CNode& node = *traced.node;
  RowView& x = builder.View(node.inputs[0][0]);
  const auto factor = [&](size_t i) {
    return builder.Whole(node.inputs[i].empty() ? Value() : node.inputs[i][0]);
  };
  const RowsRef in = builder.Adjacent(x);
  builder.Emit(x.size(),
               [in, out = builder.Result(), scale = factor(1), bias = factor(2),
                width = x.shape[-1], lines = x.size() / x.shape[-1], epsilon = EpsilonOf(node),
                normalize = builder.lines().normalize](const RowBlock& block) {
                 const auto data = [&](WholeRef ref) {
                   return ref.defined() ? Data<float>(block[ref]) : nullptr;
                 };
                 normalize({data(scale), data(bias), epsilon}, block.Of<const float>(in).data,
                           block.rows * lines, width, block.Of<float>(out).data);
               });
}

const RowRegistration kRowLines[] = {
    {{kPrimReduceSum, kPrimReduceMean, kPrimReduceMax, kPrimReduceMin, kPrimReduceAny,
      kPrimReduceAll},
     {AdmitReduction, FollowReduction, BuildReduction}},
    {{kPrimSoftmax, kPrimLogSoftmax}, {AdmitAlongLastDim, FollowAlongLastDim, BuildSoftmax}},
    {{kPrimFusedLayerNorm}, {AdmitAlongLastDim, FollowAlongLastDim, BuildLayerNorm}},
};

}  // namespace
}  // namespace sporadic::cpu
