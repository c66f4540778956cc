#include <sporadic/internal/array.h>
#include <sporadic/internal/reduction.h>
#include <sporadic/ops/array.h>

#include <cmath>

#include "dense/operand.h"
#include "gradient/rule.h"

// The operators that read or change a shape, and move no element.

namespace sporadic {
namespace {

constexpr TypeRule kRangeData{kRangeDTypes, "T"};

void InferTensorShape(InferContext& context) {
  const DType dtype = DTypeAttr(context, "out_type", dtypes::kIndex);
  const Shape& shape = context.input(0).shape;
  if (dtype == DType::kInt32 &&
      std::ranges::any_of(shape, [](int64_t dim) { return dim > INT32_MAX; })) {
    Fail("x has shape {}, too large for an out_type of int32", shape);
  }
  context.AddOutput(0, DimsVector(shape, dtype));
}

void InferDenseReshape(InferContext& context) {
  const auto [x, given] = context.inputs<2>();
  if (!given.value.defined()) return context.AddOutput(0, given.AsShape());
  Shape shape;
  std::optional<int64_t> free_axis;
  for (int64_t d = 0; d < given.value.size(); ++d) {
    const int64_t dim = given.value.integer(d);
    if (dim < -1 || (dim == -1 && free_axis))
      Fail("shape[{}] = {} is negative; only one dim may be -1", d, dim);
    if (dim == -1) free_axis = d;
    shape.push_back(dim == -1 ? 1 : dim);
  }
  const int64_t count = ElementCount(x.shape);
  if (free_axis && count == kUnknown) {
    shape[*free_axis] = kUnknown;
    return context.AddOutput(0, shape);
  }
  if (free_axis) {
    // As in TensorFlow, dims of 0 are left out of both sides if the new shape has one.
    const bool has_zero = shape.size() == 0;
    const auto product = [&](Shape dims) {
      for (int64_t d = 0; has_zero && d < dims.rank(); ++d) dims[d] = dims[d] == 0 ? 1 : dims[d];
      return ElementCount(dims);
    };
    const int64_t total = product(x.shape);
    if (total != kUnknown && total % product(shape) != 0) {
      Fail("x has shape {}, which the other dims of shape ({} elements) do not divide", x.shape,
           product(shape));
    }
    shape[*free_axis] = total == kUnknown ? kUnknown : total / product(shape);
  }
  MergeDims(count, "the number of elements of x", ElementCount(shape), "that of shape");
  context.AddOutput(0, shape);
}

void InferExpandDims(InferContext& context) {
  const Shape& shape = context.input(0).shape;
  if (!shape.has_rank()) return context.AddOutput(0, shape);
  const int64_t axis = NormalizeAxis(context.attr<int64_t>("axis"), shape.rank() + 1, "axis");
  Shape front = DimsOf(shape, 0, axis);
  front.push_back(1);
  context.AddOutput(0, WithTrailingDims(front, shape, axis));
}

void InferSqueeze(InferContext& context) {
  const Shape& shape = context.input(0).shape;
  const bool is_chosen = context.has_attr("axis");
  if (is_chosen ? !shape.has_rank() : !shape.is_known())
    return context.AddOutput(0, Shape::Unknown());
  const Shape is_named = ReducedDims(context.attrs(), shape.rank());
  Shape result;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (is_named[d] == 1 && (shape[d] == 1 || shape[d] == kUnknown)) continue;
    if (is_named[d] == 1 && is_chosen) Fail("dim {} of x is {}; expected 1", d, shape[d]);
    result.push_back(shape[d]);
  }
  context.AddOutput(0, result);
}

template <class T>
int64_t RangeLength(T start, T limit, T delta) {
  if (delta == 0) Fail("delta is 0");
  if (delta > 0 ? start > limit : start < limit)
    Fail("start = {} is past limit = {}, for delta = {}", start, limit, delta);
  if constexpr (std::is_integral_v<T>) {
    const auto distance = [](int64_t a, int64_t b) {
      return static_cast<uint64_t>(std::max(a, b)) - std::min(a, b);
    };
    const uint64_t length =
        start == limit ? 0 : (distance(start, limit) - 1) / distance(delta, 0) + 1;
    if (length <= INT64_MAX) return static_cast<int64_t>(length);
  } else {
    const T length = std::ceil(std::abs((limit - start) / delta));
    if (length < 0x1p63) return static_cast<int64_t>(length);
  }
  Fail("the steps of delta = {} from start = {} to limit = {} cannot be counted", delta, start,
       limit);
}

void InferRange(InferContext& context) {
  const Tensor& start = context.input(0).value;
  const Tensor& limit = context.input(1).value;
  const Tensor& delta = context.input(2).value;
  if (!start.defined() || !limit.defined() || !delta.defined())
    return context.AddOutput(0, Shape{kUnknown});
  context.AddOutput(0, Shape{Dispatch<kRangeDTypes>(start.dtype(), [&]<class T>() {
                      return RangeLength(start.values<T>()[0], limit.values<T>()[0],
                                         delta.values<T>()[0]);
                    })});
}

void RangeGradient(GradientContext& context) {
  const auto [start, limit, delta] = context.inputs<3>();
  const Value g = context.grad();
  context.Add(start, ops::ReduceSum(g));
  context.Add(limit, ZerosLike(limit));
  context.Add(delta, ops::ReduceSum(g * ops::Cast(PositionsIn(g), g.abstract().dtype)));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimTensorShape,
         Primitive{.name = "TensorShape",
                   .summary = "The dims of x, as a vector.",
                   .details = "The result is on the host, so no device is waited for.",
                   .inputs = {{"x", kAnyData}},
                   .outputs = {ShapeOutput("output", kIndexType)},
                   .attrs = {{"out_type", AttrType::kString, "int64"}},
                   .infer = InferTensorShape});

GVAR_DEF(PrimitivePtr, kPrimReshape,
         Primitive{.name = "Reshape",
                   .summary = "The elements of x under another shape.",
                   .details = "One dim may be -1, for whatever fits.",
                   .inputs = {{"x", kAnyData}, ShapeInput("shape", kIndexType)},
                   .outputs = {{"output", kAnyData}},
                   .infer = InferDenseReshape,
                   .gradient = ReshapedGradient});

GVAR_DEF(PrimitivePtr, kPrimExpandDims,
         Primitive{.name = "ExpandDims",
                   .summary = "x with a new dim of 1, which is dim axis of the result.",
                   .details = "An `axis` of -1 puts it last.",
                   .inputs = {{"x", kAnyData}},
                   .outputs = {{"output", kAnyData}},
                   .attrs = {IntAttr("axis", 0)},
                   .infer = InferExpandDims,
                   .gradient = ReshapedGradient});

GVAR_DEF(PrimitivePtr, kPrimSqueeze,
         Primitive{
             .name = "Squeeze",
             .summary = "x without the dims in axis, which are 1.",
             .details = "If `axis` is omitted, every dim of 1 is dropped; if it is `[]`, none is.",
             .inputs = {{"x", kAnyData}},
             .outputs = {{"output", kAnyData}},
             .attrs = {{.name = "axis", .type = AttrType::kInts, .optional = true}},
             .infer = InferSqueeze,
             .gradient = ReshapedGradient});

GVAR_DEF(PrimitivePtr, kPrimStopGradient,
         Primitive{
             .name = "StopGradient",
             .summary = "x, as a constant to differentiation.",
             .details = "Gradients take the other paths from x, and are refused if there is none.",
             .inputs = {{"x", kAnyData}},
             .outputs = {{"output", kAnyData}},
             .infer = InferSameShape,
             .no_gradient = "it is there to stop gradients"});

GVAR_DEF(PrimitivePtr, kPrimRange,
         Primitive{.name = "Range",
                   .summary = "start, start + delta and so on, short of limit.",
                   .details = "A `delta` of 0, or one that leads away from `limit`, is refused.",
                   .inputs = {ShapeInput("start", kRangeData, Rank(0)),
                              ShapeInput("limit", kRangeData, Rank(0)),
                              ShapeInput("delta", kRangeData, Rank(0))},
                   .outputs = {{"output", kRangeData}},
                   .infer = InferRange,
                   .gradient = RangeGradient});

namespace ops {

Value TensorShape(Value x, DType out_type, NodeOptions options) {
  return Call(kPrimTensorShape, {x}, std::move(options), {{"out_type", ToString(out_type)}});
}

Value Reshape(ValueLike x, ValueLike shape, NodeOptions options) {
  return Call(kPrimReshape, {x, shape}, std::move(options));
}

Value ExpandDims(Value x, int64_t axis, NodeOptions options) {
  return Call(kPrimExpandDims, {x}, std::move(options), {{"axis", axis}});
}

Value Squeeze(Value x, std::optional<std::vector<int64_t>> axis, NodeOptions options) {
  return Call(kPrimSqueeze, {x}, std::move(options),
              axis ? Attrs{{"axis", std::move(*axis)}} : Attrs());
}

Value StopGradient(Value x, NodeOptions options) {
  return Call(kPrimStopGradient, {x}, std::move(options));
}

Value Range(ValueLike start, ValueLike limit, ValueLike delta, NodeOptions options) {
  return Call(kPrimRange, {start, limit, delta}, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
