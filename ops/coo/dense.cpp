#include "coo/operand.h"
#include "gradient/entries.h"

// The COO operators that meet a dense tensor element by element.

namespace sporadic {
namespace {

void InferToDenseV2(InferContext& context) {
  const auto [indices, output_shape, values] = context.inputs<3>();
  int64_t rank = output_shape.dim(0);
  if (indices.shape.has_rank()) {
    const int64_t entries = indices.shape.rank() == 0 ? 1 : indices.dim(0);
    const int64_t coordinates = indices.shape.rank() == 2 ? indices.dim(1) : 1;
    rank =
        MergeDims(coordinates, "the coordinates of an index", rank, "the length of output_shape");
    if (values.shape.rank() == 1) {
      MergeDims(values.dim(0), "the length of values", entries, "the number of indices");
    }
  }
  if (rank == 0) Fail("output_shape is empty; a sparse tensor needs rank 1 or more");
  context.AddOutput(0, WithRank(output_shape.AsShape(), rank));
}

Primitive Cwise(std::string name, std::string_view verb, std::string_view more_details = "",
                std::string differences = "") {
  return {.name = std::move(name),
          .summary = fmt::format("The values of a COO tensor {} the dense elements there.", verb),
          .details = fmt::format("`x2` is broadcast to `x1_shape`, never the reverse. Only stored "
                                 "entries are computed, in input order.{}",
                                 more_details),
          .differences = std::move(differences),
          .inputs = Join(CooInputs("x1", kNumericData), {{"x2", kNumericData}}),
          .outputs = {NewValues("x1", GroupKind::kCoo, {"y", kNumericData})},
          .infer = [](InferContext& context) {
            const CooDims x1 = InferCoo(context);
            ExpectBroadcastsTo(context.input(3), x1.shape, "x1_shape");
            context.AddOutput(0, Shape{x1.entries});
          }};
}

void CwiseAddGradient(GradientContext& context) {
  const auto [indices, values, shape, dense] = context.inputs<4>();
  const CooValue zeros{indices, ops::BroadcastTo(Int64(values, 0), ShapeOf(values)), shape};
  const Value positions = ops::SparseDenseCwiseAdd(zeros, PositionsIn(dense)).values;
  context.Add(values, context.grad());
  context.Add(dense, SumAtPositions(context.grad(), positions, dense));
}

void CwiseScalingGradient(GradientContext& context) {
  AddScalingTerms(context, {.multiply = &kPrimSparseDenseCwiseMul, .values = 1, .dense = 3});
}

void DenseAddGradient(GradientContext& context) {
  context.Add(context.input(1), ops::GatherNd(context.grad(), context.input(0)));
  context.Add(context.input(3), context.grad());
}

CooValue WithDense(PrimitivePtr primitive, CooValue x1, ValueLike x2, NodeOptions options) {
  x1.values = Call(primitive, {x1.indices, x1.values, x1.dense_shape, x2}, std::move(options));
  return x1;
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSparseToDense,
         Primitive{
             .name = "SparseToDense",
             .summary = "A COO tensor as a dense one.",
             .details = "Other elements are zero, false or empty. Of duplicates the last "
                        "wins; they are not summed.",
             .inputs = CooParts("x", {{"indices", kIndexType, Rank(2)},
                                      {"values", kAnyData, Rank(1)},
                                      ShapeInput("dense_shape", kInt64Type)}),
             .outputs = {{"output", kAnyData}},
             .infer = [](InferContext& context) { context.AddOutput(0, InferCoo(context).shape); },
             .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseToDenseV2,
         Primitive{.name = "SparseToDenseV2",
                   .summary = "A COO tensor as a dense one, with a default value.",
                   .details = "`indices` of rank 1 or 0 are positions in a vector, and a scalar "
                              "`values` serves every entry. `validate_indices` refuses indices "
                              "that are not canonical; without it the last duplicate wins.",
                   .differences = "This is TensorFlow's `SparseToDense`. Dims of 0 are accepted; "
                                  "MindSpore documents none.",
                   .inputs = Join(AsParts<InputDef>("x", GroupKind::kCoo,
                                                    {"indices", "dense_shape", "values"},
                                                    {{"indices", kSharedIndexType, {.max = 2}},
                                                     ShapeInput("output_shape", kSharedIndexType),
                                                     {"values", kAnyData, {.max = 1}}}),
                                  {{"default_value", kAnyData, Rank(0)}}),
                   .outputs = {{"output", kAnyData}},
                   .attrs = {Flag("validate_indices", true)},
                   .infer = InferToDenseV2,
                   .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseDenseCwiseAdd,
         WithRule(Cwise("SparseDenseCwiseAdd", "plus"), CwiseAddGradient));
GVAR_DEF(PrimitivePtr, kPrimSparseDenseCwiseMul,
         WithRule(Cwise("SparseDenseCwiseMul", "times"), CwiseScalingGradient));
GVAR_DEF(
    PrimitivePtr, kPrimSparseDenseCwiseDiv,
    WithRule(
        Cwise("SparseDenseCwiseDiv", "divided by",
              " Integers round toward zero. A zero divisor that an entry reads is refused, for "
              "floats too.",
              "Tiny divisors are accepted, as in TensorFlow; MindSpore refuses them."),
        CwiseScalingGradient));

GVAR_DEF(PrimitivePtr, kPrimSparseTensorDenseAdd,
         Primitive{.name = "SparseTensorDenseAdd",
                   .summary = "A dense tensor plus a COO tensor of the same shape.",
                   .details = "Duplicates all add up. Nothing is broadcast.",
                   .inputs = Join(CooInputs("x1", kNumericData, kSharedIndexType),
                                  {{"x2", kNumericData}}),
                   .outputs = {{"y", kNumericData}},
                   .infer =
                       [](InferContext& context) {
                         context.AddOutput(0, MergeShapes(context.input(3).shape, "the shape of x2",
                                                          InferCoo(context).shape, "x1_shape"));
                       },
                   .gradient = DenseAddGradient});

namespace ops {

Value SparseToDense(const CooValue& x, NodeOptions options) {
  return Call(kPrimSparseToDense, {x.indices, x.values, x.dense_shape}, std::move(options));
}

Value SparseToDenseV2(const CooValue& x, ValueLike default_value, bool validate_indices,
                      NodeOptions options) {
  return Call(kPrimSparseToDenseV2, {x.indices, x.dense_shape, x.values, default_value},
              std::move(options), {{"validate_indices", validate_indices}});
}

CooValue SparseDenseCwiseAdd(const CooValue& x1, ValueLike x2, NodeOptions options) {
  return WithDense(kPrimSparseDenseCwiseAdd, x1, x2, std::move(options));
}

CooValue SparseDenseCwiseMul(const CooValue& x1, ValueLike x2, NodeOptions options) {
  return WithDense(kPrimSparseDenseCwiseMul, x1, x2, std::move(options));
}

CooValue SparseDenseCwiseDiv(const CooValue& x1, ValueLike x2, NodeOptions options) {
  return WithDense(kPrimSparseDenseCwiseDiv, x1, x2, std::move(options));
}

Value SparseTensorDenseAdd(const CooValue& x1, ValueLike x2, NodeOptions options) {
  return Call(kPrimSparseTensorDenseAdd, {x1.indices, x1.values, x1.dense_shape, x2},
              std::move(options));
}

}  // namespace ops
}  // namespace sporadic
