#include <sporadic/ops/array.h>

#include "dense/operand.h"
#include "gradient/rule.h"

// The operators that collect elements: from several tensors, or by index.

namespace sporadic {
namespace {

const std::vector<Operand>& Joined(const InferContext& context) {
  if (context.list(0).empty()) Fail("tensors is empty");
  return context.list(0);
}

/// Gives the output. If it is a short vector of indices, it may be a shape with some known dims.
void AddJoined(InferContext& context, Shape shape) {
  constexpr int64_t kLongestShape = 16;
  const std::vector<Operand>& pieces = context.list(0);
  const auto tells = [](const Operand& piece) {
    return piece.value.defined() || piece.held_shape.has_rank();
  };
  Abstract joined{pieces[0].dtype, std::move(shape)};
  if (dtypes::kIndex.contains(joined.dtype) && joined.shape.rank() == 1 &&
      joined.shape[0] != kUnknown && joined.shape[0] <= kLongestShape &&
      std::ranges::any_of(pieces, tells)) {
    joined.held_shape = {};
    for (const Operand& piece : pieces) {
      for (int64_t i = 0; i < (piece.shape.rank() == 1 ? piece.dim(0) : 1); ++i) {
        joined.held_shape.push_back(piece.value.defined()
                                        ? std::max(piece.value.integer(i), kUnknown)
                                    : piece.held_shape.has_rank() ? piece.held_shape[i]
                                                                  : kUnknown);
      }
    }
  }
  context.AddOutput(0, std::move(joined));
}

void InferDenseConcat(InferContext& context) {
  const auto has_rank = [](const Operand& piece) { return piece.shape.has_rank(); };
  const auto ranked = std::ranges::find_if(Joined(context), has_rank);
  if (ranked == context.list(0).end()) return context.AddOutput(0, Shape::Unknown());
  const int64_t axis = NormalizeAxis(context.attr<int64_t>("axis"), ranked->shape.rank(), "axis");
  Shape shape = ranked->shape;
  shape[axis] = 0;
  for (const Operand& piece : context.list(0)) {
    const auto refuse = [&] {
      Fail("{} has shape {} but the others have {}; only dim {} may differ", piece.name,
           piece.shape, ranked->shape, axis);
    };
    if (piece.shape.has_rank() && piece.shape.rank() != shape.rank()) refuse();
    for (int64_t d = 0; d < shape.rank(); ++d) {
      if (d == axis || piece.dim(d) == kUnknown) continue;
      if (shape[d] != kUnknown && shape[d] != piece.dim(d)) refuse();
      shape[d] = piece.dim(d);
    }
    shape[axis] = AddDims(shape[axis], piece.dim(axis), "the joined dim");
  }
  AddJoined(context, shape);
}

void InferStack(InferContext& context) {
  Shape shape = Shape::Unknown();
  for (const Operand& piece : Joined(context)) {
    if (piece.shape != shape)
      shape = MergeShapes(piece.shape, "the shape of " + piece.name, shape, "that of the others");
  }
  if (!shape.has_rank()) return context.AddOutput(0, shape);
  const int64_t axis = NormalizeAxis(context.attr<int64_t>("axis"), shape.rank() + 1, "axis");
  Shape front = DimsOf(shape, 0, axis);
  front.push_back(std::ssize(context.list(0)));
  AddJoined(context, WithTrailingDims(front, shape, axis));
}

void InferDenseGather(InferContext& context) {
  const auto [params, indices] = context.inputs<2>();
  if (!params.shape.has_rank() || !indices.shape.has_rank())
    return context.AddOutput(0, Shape::Unknown());
  const int64_t axis = NormalizeAxis(context.attr<int64_t>("axis"), params.shape.rank(), "axis");
  const int64_t given = context.attr<int64_t>("batch_dims");
  const int64_t batch_dims = given < 0 ? given + indices.shape.rank() : given;
  if (batch_dims < 0 || batch_dims > std::min(axis, indices.shape.rank())) {
    Fail("batch_dims = {} does not fit axis {} and indices of shape {}", given, axis,
         indices.shape);
  }
  Shape front = DimsOf(params.shape, 0, axis);
  for (int64_t d = 0; d < batch_dims; ++d) front[d] = MergeAxes(params, d, indices, d);
  context.AddOutput(0, WithTrailingDims(WithTrailingDims(front, indices.shape, batch_dims),
                                        params.shape, axis + 1));
}

void InferGatherNd(InferContext& context) {
  const auto [params, indices] = context.inputs<2>();
  const int64_t last = indices.shape.rank() - 1;
  const int64_t depth = indices.dim(last);
  if (!params.shape.has_rank() || depth == kUnknown) return context.AddOutput(0, Shape::Unknown());
  if (depth > params.shape.rank())
    Fail("indices holds {} coordinates, but params has shape {}", depth, params.shape);
  context.AddOutput(0, WithTrailingDims(DimsOf(indices.shape, 0, last), params.shape, depth));
}

void InferNonZero(InferContext& context) {
  const Shape& shape = context.input(0).shape;
  context.AddOutput(0, Shape{ElementCount(shape) == 0 ? 0 : kUnknown, shape.rank()});
}

void DenseConcatGradient(GradientContext& context) {
  const int64_t axis = context.attr<int64_t>("axis");
  // `Between` spells out each dim up to the axis, which no rank has bounded yet.
  if (!context.output().abstract().shape.has_rank()) NormalizeAxis(axis, Shape::kMaxRank, "axis");
  const Value g = context.grad();
  Value begin = Int64(g, 0);
  for (const Value piece : context.node().inputs[0]) {
    const Value end = begin + DimOf(piece, axis);
    context.Add(piece, Between(g, begin, end, axis));
    begin = end;
  }
}

void StackGradient(GradientContext& context) {
  const Value g = context.grad();
  int64_t place = 0;
  for (const Value piece : context.node().inputs[0]) {
    context.Add(piece, ops::Gather(g, Int64(g, place++), {.axis = context.attr<int64_t>("axis")}));
  }
}

/// For a node that took the rows `ids`, of any shape, from its first input.
void AddGatheredRows(GradientContext& context, Value ids) {
  context.AddToRows(context.input(0), Flat(ids),
                    [ids, g = context.grad()](Value rows, Value count) {
                      return ops::UnsortedSegmentSum(g, ShapedLike(rows, ids), count);
                    });
}

void DenseGatherGradient(GradientContext& context) {
  const auto [params, indices] = context.inputs<2>();
  const Shape& shape = params.abstract().shape;
  const int64_t axis = context.attr<int64_t>("axis");
  if (axis != 0 && (!shape.has_rank() || axis != -shape.rank())) return MovedGradient(context);
  AddGatheredRows(context, indices);
}

void GatherNdGradient(GradientContext& context) {
  const Value indices = context.input(1);
  const Shape& shape = indices.abstract().shape;
  if (!shape.has_rank() || shape[shape.rank() - 1] != 1) return MovedGradient(context);
  AddGatheredRows(context, ops::Squeeze(indices, {{-1}}));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimConcat,
         Primitive{.name = "Concat",
                   .summary = "The tensors, joined along the dim axis.",
                   .details = "Their other dims are equal.",
                   .inputs = {ListOf(InputDef{"tensors", kAnyData, {.min = 1}})},
                   .outputs = {{"output", kAnyData}},
                   .attrs = {IntAttr("axis", 0)},
                   .infer = InferDenseConcat,
                   .gradient = DenseConcatGradient});

GVAR_DEF(PrimitivePtr, kPrimStack,
         Primitive{.name = "Stack",
                   .summary = "Tensors of one shape, joined along a new dim axis.",
                   .details = "`axis` counts the dims of the result.",
                   .inputs = {ListOf(InputDef{"tensors", kAnyData})},
                   .outputs = {{"output", kAnyData}},
                   .attrs = {IntAttr("axis", 0)},
                   .infer = InferStack,
                   .gradient = StackGradient});

GVAR_DEF(
    PrimitivePtr, kPrimGather,
    Primitive{
        .name = "Gather",
        .summary = "The slices of params at indices, along axis.",
        .details = "The result's shape is `params.shape[:axis] + indices.shape[batch_dims:] + "
                   "params.shape[axis+1:]`. The first `batch_dims` dims of both inputs must match. "
                   "An index outside dim `axis`, or a negative one, is refused on every device.",
        .inputs = {{"params", kAnyData, {.min = 1}}, {"indices", kIndexType}},
        .outputs = {{"output", kAnyData}},
        .attrs = {IntAttr("axis", 0), IntAttr("batch_dims", 0)},
        .infer = InferDenseGather,
        .gradient = DenseGatherGradient});

GVAR_DEF(
    PrimitivePtr, kPrimGatherNd,
    Primitive{
        .name = "GatherNd",
        .summary = "The slices of params at the coordinates in indices.",
        .details = "Each vector along the last dim of `indices` holds the leading coordinates of "
                   "one slice. The other dims of `indices` come first in the result. A coordinate "
                   "outside its dim is refused.",
        .inputs = {{"params", kAnyData, {.min = 1}}, {"indices", kIndexType, {.min = 1}}},
        .outputs = {{"output", kAnyData}},
        .infer = InferGatherNd,
        .gradient = GatherNdGradient});

GVAR_DEF(PrimitivePtr, kPrimNonZero,
         Primitive{
             .name = "NonZero",
             .summary = "The coordinates of each element that is not zero, in row-major order.",
             .details = "The result is `[count, rank of x]`. A NaN is not zero.",
             .differences = "TensorFlow calls it Where.",
             .inputs = {{"x", {kRealOrBool}}},
             .outputs = {{"output", kInt64Type}},
             .infer = InferNonZero});

namespace ops {

Value Concat(const std::vector<Value>& tensors, int64_t axis, NodeOptions options) {
  return Call(kPrimConcat, {tensors}, std::move(options), {{"axis", axis}});
}

Value Concat(std::initializer_list<ValueLike> tensors, int64_t axis, NodeOptions options) {
  return Call(kPrimConcat, {ArgumentLike(std::span(tensors))}, std::move(options),
              {{"axis", axis}});
}

Value Stack(const std::vector<Value>& tensors, int64_t axis, NodeOptions options) {
  return Call(kPrimStack, {tensors}, std::move(options), {{"axis", axis}});
}

Value Stack(std::initializer_list<ValueLike> tensors, int64_t axis, NodeOptions options) {
  return Call(kPrimStack, {ArgumentLike(std::span(tensors))}, std::move(options), {{"axis", axis}});
}

Value Gather(ValueLike params, ValueLike indices, GatherAxes axes, NodeOptions options) {
  return Call(kPrimGather, {params, indices}, std::move(options),
              {{"axis", axes.axis}, {"batch_dims", axes.batch_dims}});
}

Value GatherNd(ValueLike params, ValueLike indices, NodeOptions options) {
  return Call(kPrimGatherNd, {params, indices}, std::move(options));
}

Value NonZero(Value x, NodeOptions options) { return Call(kPrimNonZero, {x}, std::move(options)); }

}  // namespace ops
}  // namespace sporadic
