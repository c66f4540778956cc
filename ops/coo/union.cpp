#include "coo/operand.h"
#include "gradient/rule.h"

// The COO operators over the union of two tensors' positions.

namespace sporadic {
namespace {

constexpr TypeRule kAddend{dtypes::kSigned | kField, "T"};
constexpr const char* kUncheckedOrder =
    "Operands that are not canonical are refused; MindSpore and TensorFlow give wrong results.";

/// Gives the indices and values, and returns the common shape.
Shape InferUnion(InferContext& context) {
  const CooDims x1 = InferCoo(context, 0);
  const CooDims x2 = InferCoo(context, 3);
  const int64_t rank = MergeDims(x1.rank, "the rank of x1", x2.rank, "that of x2");
  const int64_t entries = x1.entries == 0 ? x2.entries : x2.entries == 0 ? x1.entries : kUnknown;
  AddEntries(context, entries, rank);
  return MergeShapes(x1.shape, "x1_shape", x2.shape, "x2_shape");
}

void InferAdd(InferContext& context) {
  context.AddOutput(2, DimsVector(InferUnion(context)));
  DType magnitude = context.input(1).dtype;
  if (magnitude == DType::kComplex64) magnitude = DType::kFloat32;
  if (magnitude == DType::kComplex128) magnitude = DType::kFloat64;
  if (const DType given = context.input(6).dtype; given != magnitude) {
    Fail("thresh is {}; expected {} for {} values", given, magnitude, context.input(1).dtype);
  }
}

void InferAddGrad(InferContext& context) {
  const auto [gradient, x1, x2, sum] = context.inputs<4>();
  MergeAxes(gradient, 0, sum, 0);
  MergeAxes(x1, 1, x2, 1);
  if (MergeAxes(x1, 1, sum, 1) == 0 || MergeAxes(x2, 1, sum, 1) == 0) {
    Fail("the indices have no columns; a sparse tensor needs rank 1 or more");
  }
  context.AddOutput(0, Shape{x1.dim(0)});
  context.AddOutput(1, Shape{x2.dim(0)});
}

void SparseAddGradient(GradientContext& context) {
  const auto [for_x1, for_x2] =
      ops::SparseAddGrad(context.grad(1), context.input(0), context.input(3), context.output(0));
  context.Add(context.input(1), for_x1);
  context.Add(context.input(4), for_x2);
  context.Add(context.input(6), ZerosLike(context.input(6)));
}

void ExtremumGradient(GradientContext& context) {
  const auto [x1_indices, x1, x1_shape, x2_indices, x2] = context.inputs<5>();
  const auto [g1, g2] =
      ops::SparseAddGrad(Unnarrowed(context.grad(1)), x1_indices, x2_indices, context.output(0));
  // The same operator reads any tensor at another's positions, with zeros for those that it lacks.
  const Value x2_at_x1 = ops::SparseAddGrad(Unnarrowed(x2), x1_indices, x2_indices, x2_indices).x1;
  const Value x1_at_x2 = ops::SparseAddGrad(Unnarrowed(x1), x1_indices, x2_indices, x1_indices).x2;
  const auto& x1_wins =
      context.node().primitive == kPrimSparseSparseMaximum ? ops::GreaterEqual : ops::LessEqual;
  context.Add(x1, Where(x1_wins(Unnarrowed(x1), x2_at_x1), g1));
  context.Add(x2, Unless(x1_wins(x1_at_x2, Unnarrowed(x2)), g2));
}

Primitive Extremum(std::string name, std::string_view word) {
  constexpr TypeRule kData{dtypes::kReal, "T"};
  return {.name = std::move(name),
          .summary = fmt::format("The {} of two canonical COO tensors, entry by entry.", word),
          .details =
              "The result has each position of either operand, in order, zeros included. A "
              "missing entry counts as 0, and a NaN in either gives NaN. In a tie, the gradient "
              "goes to x1. If x1 has no entry there, neither operand gets it.",
          .differences = kUncheckedOrder,
          .inputs = Join(CooInputs("x1", kData), CooInputs("x2", kData)),
          .outputs = EntryOutputs("x1", "y", kData),
          .infer = [](InferContext& context) { InferUnion(context); },
          .gradient = ExtremumGradient};
}

std::vector<ArgumentLike> Operands(const CooValue& x1, const CooValue& x2) {
  return {x1.indices, x1.values, x1.dense_shape, x2.indices, x2.values, x2.dense_shape};
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSparseSparseMinimum, Extremum("SparseSparseMinimum", "minimum"));
GVAR_DEF(PrimitivePtr, kPrimSparseSparseMaximum, Extremum("SparseSparseMaximum", "maximum"));

GVAR_DEF(
    PrimitivePtr, kPrimSparseAdd,
    Primitive{
        .name = "SparseAdd",
        .summary = "The sum of two canonical COO tensors.",
        .details = "A position in both operands is dropped if the magnitude of its sum is "
                   "below `thresh`; a position in one is always kept. `thresh` has the dtype "
                   "of the values, or of their real part. With `drop_nan`, a sum that is NaN is "
                   "dropped too.",
        .differences = fmt::format("{} Both always drop a NaN sum.", kUncheckedOrder),
        .inputs = Join(Join(CooInputs("x1", kAddend), CooInputs("x2", kAddend)),
                       {{"thresh", {dtypes::kSigned | kFloat32Or64}, Rank(0)}}),
        .outputs = CooOutputs("sum", kAddend),
        .attrs = {Flag("drop_nan")},
        .infer = InferAdd,
        .gradient = SparseAddGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseAddGrad,
         Primitive{.name = "SparseAddGrad",
                   .summary = "The gradients of SparseAdd for the values of its operands.",
                   .details = "Each entry gets the gradient at its position in `sum_indices`, or "
                              "zero if the sum has none there. All three indices are canonical.",
                   .differences = kUncheckedOrder,
                   .inputs = {{"backprop_val_grad", kAddend, Rank(1)},
                              CooIndices("x1", "x1_indices"),
                              CooIndices("x2", "x2_indices"),
                              CooIndices("sum", "sum_indices")},
                   .outputs = {{"x1_val_grad", kAddend}, {"x2_val_grad", kAddend}},
                   .infer = InferAddGrad,
                   .gradient = MovedGradient});

namespace ops {

CooValue SparseSparseMinimum(const CooValue& x1, const CooValue& x2, NodeOptions options) {
  const CNode& node = AddNode(kPrimSparseSparseMinimum, Operands(x1, x2), std::move(options));
  return {node.output(0), node.output(1), x1.dense_shape};
}

CooValue SparseSparseMaximum(const CooValue& x1, const CooValue& x2, NodeOptions options) {
  const CNode& node = AddNode(kPrimSparseSparseMaximum, Operands(x1, x2), std::move(options));
  return {node.output(0), node.output(1), x1.dense_shape};
}

CooValue SparseAdd(const CooValue& x1, const CooValue& x2, ValueLike thresh, NodeOptions options) {
  return AsCoo(AddNode(kPrimSparseAdd, Join(Operands(x1, x2), {thresh}), std::move(options)));
}

AddendGrads SparseAddGrad(ValueLike grad, ValueLike x1_indices, ValueLike x2_indices,
                          ValueLike sum_indices, NodeOptions options) {
  const CNode& node =
      AddNode(kPrimSparseAddGrad, {grad, x1_indices, x2_indices, sum_indices}, std::move(options));
  return {node.output(0), node.output(1)};
}

}  // namespace ops
}  // namespace sporadic
