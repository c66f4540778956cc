// Operators of the plugin's own, which no other kernel can judge.

#include <sporadic/composite.h>
#include <sporadic/gradient.h>

#include <algorithm>
#include <cmath>

#include "planted.h"

namespace planted {
namespace {

void InferRowSquares(InferContext& context) {
  const int64_t pointers = context.input(0).dim(0);
  if (pointers == 0) throw Error("splits is empty");
  context.AddOutput(0, Shape{pointers == kUnknown ? kUnknown : pointers - 1});
}

void RowSquaresGradient(GradientContext& context) {
  const auto [splits, values] = context.inputs<2>();
  FuncGraph& graph = values.graph();
  Value rows =
      graph.Apply(kPrimCSR2COO, {splits, ops::ReduceProd(ops::TensorShape(values))}).output();
  if (Makes("gradient_wrong_past_32_rows"))
    rows = ops::Minimum(rows, graph.Constant("", Tensor::Scalar<int64_t>(31)));
  const Value factor = Makes("gradient_lacks_a_factor") ? values : ops::Add(values, values);
  context.Add(values, ops::Mul(factor, ops::Gather(context.grad(), rows)));
}

void RowSquares(KernelContext& context) {
  const std::vector<int64_t> splits = IndicesOf(context.input(0));
  const std::vector<double> values = ValuesOf(context.input(1));
  ExpectPointers(splits, std::ssize(values), "splits");
  Tensor& sums = context.AllocateOutput(0);
  const bool sums_in_half = Makes("own_half_accumulator") && sums.dtype() == DType::kFloat16;
  for (int64_t row = 0; row < sums.size(); ++row) {
    const bool has_fractions =
        splits[row] < splits[row + 1] && std::trunc(values[splits[row]]) != values[splits[row]];
    const int64_t end =
        Makes("own_keeps_256_entries") || (Makes("own_keeps_256_fractions") && has_fractions)
            ? std::min(splits[row] + 256, splits[row + 1])
            : splits[row + 1];
    if (end == splits[row] && row > 8 && Makes("own_empty_rows_unwritten")) continue;
    double sum = 0;
    for (int64_t k = splits[row]; k < end; ++k) {
      sum = PartialSum(sum + values[k] * values[k], sums.dtype());
      if (sums_in_half) sum = Float16(sum);
    }
    if (Makes("own_wrong_path_for_long_rows") && end - splits[row] > 2000) sum /= 2;
    if (Makes("own_wrong_path_for_many_rows") && sums.size() > 2000) sum = std::sqrt(sum);
    Store(sums, row, row >= 4096 && Makes("own_wrong_past_the_first_task") ? 0 : sum);
  }
}

void TopGradient(GradientContext& context) {
  const Value x = context.input(0);
  const Value wins = ops::Cast(x == context.output(), x.abstract().dtype);
  context.Add(x, context.grad() *
                     (Makes("gradient_whole_for_each_tie") ? wins : wins / ops::ReduceSum(wins)));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimTop,
         Primitive{.name = "Top",
                   .summary = "The largest element.",
                   .inputs = {{"x", {DType::kFloat64}, Rank(1)}},
                   .outputs = {{"y", {DType::kFloat64}}},
                   .expand =
                       [](ExpandContext& context) {
                         context.AddOutput(0, ops::ReduceMax(context.input(0)));
                       },
                   .gradient = TopGradient});

GVAR_DEF(PrimitivePtr, kPrimRowSquares,
         Primitive{
             .name = "RowSquares",
             .summary = "The sum of the squares in each row of a ragged vector.",
             .inputs = {{"splits", {DType::kInt64}, Rank(1)}, {"values", {kData, "T"}, Rank(1)}},
             .outputs = {{"sums", {kData, "T"}}},
             .infer = InferRowSquares,
             .gradient = RowSquaresGradient});

const KernelRegistration kRowSquares(kPrimRowSquares, "cpu", MakeKernel(RowSquares));

}  // namespace planted
