#include <sporadic/ops/reduce.h>

#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

void InferDenseProduct(InferContext& context) {
  const auto [x, y] = context.inputs<2>();
  if (!x.shape.has_rank() || !y.shape.has_rank()) return context.AddOutput(0, Shape::Unknown());
  const int64_t x_batch = x.shape.rank() - 2;
  const int64_t y_batch = y.shape.rank() - 2;
  const int64_t x_rows = context.attr<bool>("transpose_a") ? 1 : 0;
  const int64_t y_rows = context.attr<bool>("transpose_b") ? 1 : 0;
  MergeAxes(x, x_batch + 1 - x_rows, y, y_batch + y_rows);
  Shape shape = BroadcastShapes(DimsOf(x.shape, 0, x_batch), "the batch dims of x",
                                DimsOf(y.shape, 0, y_batch), "those of y");
  shape.push_back(x.dim(x_batch + x_rows));
  shape.push_back(y.dim(y_batch + 1 - y_rows));
  context.AddOutput(0, shape);
}

void DenseProductGradient(GradientContext& context) {
  const auto [x, y] = context.inputs<2>();
  const bool turns_x = context.attr<bool>("transpose_a");
  const bool turns_y = context.attr<bool>("transpose_b");
  const Value g = context.grad();
  const auto add = [&](Value operand, Value other, Value term) {
    const bool may_be_stretched = other.abstract().shape.rank() != 2;
    context.Add(operand, may_be_stretched ? ops::SumTo(term, ShapeOf(operand)) : term);
  };
  add(x, y, turns_x ? ops::MatMul(y, g, {turns_y, true}) : ops::MatMul(g, y, {false, !turns_y}));
  add(y, x, turns_y ? ops::MatMul(g, x, {true, turns_x}) : ops::MatMul(x, g, {!turns_x, false}));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimMatMul,
    Primitive{
        .name = "MatMul",
        .summary = "The product of dense matrices.",
        .details =
            "The last two dims of each operand are a matrix, and those before them are "
            "broadcast. The last bits of a row may change with the number of rows. Integers wrap.",
        .differences = "It also covers BatchMatMul of TensorFlow and MindSpore.",
        .inputs = {{"x", kRealData, {.min = 2}}, {"y", kRealData, {.min = 2}}},
        .outputs = {{"output", kRealData}},
        .attrs = {Flag("transpose_a"), Flag("transpose_b")},
        .infer = InferDenseProduct,
        .gradient = DenseProductGradient});

namespace ops {

Value MatMul(ValueLike x, ValueLike y, Transposes transposes, NodeOptions options) {
  return Call(kPrimMatMul, {x, y}, std::move(options),
              {{"transpose_a", transposes.transpose_a}, {"transpose_b", transposes.transpose_b}});
}

}  // namespace ops
}  // namespace sporadic
