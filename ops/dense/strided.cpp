#include <sporadic/internal/slicing.h>
#include <sporadic/ops/array.h>

#include "dense/operand.h"
#include "gradient/rule.h"

// The operators that walk over their input in even steps.

namespace sporadic {
namespace {

/// The length of the vectors after the first input, which has as many dims.
int64_t MergedRank(const InferContext& context, size_t vectors) {
  int64_t rank = context.input(0).shape.rank();
  for (size_t i = 1; i <= vectors; ++i) {
    rank = MergeDims(context.input(i).dim(0), "the length of " + context.input(i).name, rank,
                     "the rank of x");
  }
  return rank;
}

void InferDenseTranspose(InferContext& context) {
  const Operand& x = context.input(0);
  const auto& perm = context.attr<std::vector<int64_t>>("perm");
  const int64_t rank =
      MergeDims(std::ssize(perm), "the length of perm", x.shape.rank(), "the rank of x");
  Shape shape;
  std::vector<bool> is_taken(rank);
  for (const int64_t given : perm) {
    const int64_t axis = NormalizeAxis(given, rank, "an element of perm");
    if (is_taken[axis]) Fail("perm names dim {} twice", axis);
    is_taken[axis] = true;
    shape.push_back(x.dim(axis));
  }
  context.AddOutput(0, shape);
}

void InferBroadcastTo(InferContext& context) {
  const auto [x, given] = context.inputs<2>();
  const Shape shape = given.AsShape();
  ExpectBroadcastsTo(x, shape, "the value of shape");
  context.AddOutput(0,
                    BroadcastShapes(x.shape.has_rank() ? x.shape : Shape(), "x", shape, "shape"));
}

void InferTile(InferContext& context) {
  const auto [x, multiples] = context.inputs<2>();
  Shape shape = WithRank(multiples.AsShape(), MergedRank(context, 1));
  for (int64_t d = 0; d < shape.rank(); ++d)
    shape[d] = MultiplyDims(x.dim(d), shape[d], "a dim of x times multiples");
  context.AddOutput(0, shape);
}

void InferDenseSlice(InferContext& context) {
  const auto [x, begin, size] = context.inputs<3>();
  const Shape firsts = WithRank(begin.AsShape(), MergedRank(context, 2));
  Shape shape = Shape::Unknown(firsts.rank());
  for (int64_t d = 0; d < shape.rank(); ++d) {
    const int64_t count = size.value.defined() ? size.value.integer(d) : kUnknown;
    if (count < -1) Fail("size[{}] = {} is below -1", d, count);
    shape[d] = count;
    if (x.dim(d) == kUnknown || firsts[d] == kUnknown) continue;
    const int64_t rest = x.dim(d) - firsts[d];
    if (rest < 0) Fail("begin[{0}] = {1} is past {2}, dim {0} of x", d, firsts[d], x.dim(d));
    if (count > rest)
      Fail("size[{0}] = {1} from begin[{0}] = {2} is past {3}, dim {0} of x", d, count, firsts[d],
           x.dim(d));
    if (size.value.defined() && count == -1) shape[d] = rest;
  }
  context.AddOutput(0, shape);
}

void InferStridedSlice(InferContext& context) {
  const auto [x, begin, end, strides] = context.inputs<4>();
  const int64_t length = MergeDims(MergeAxes(begin, 0, end, 0), "the length of begin and end",
                                   strides.dim(0), "that of strides");
  const bool is_vague = length == kUnknown || (length > Shape::kMaxRank && !begin.value.defined());
  if (!x.shape.has_rank() || is_vague) return context.AddOutput(0, Shape::Unknown());
  context.AddOutput(0, ResolveStridedSlice(x.shape, {begin.value, end.value, strides.value, length},
                                           context.attrs())
                           .result);
}

void DenseTransposeGradient(GradientContext& context) {
  const auto& perm = context.attr<std::vector<int64_t>>("perm");
  const int64_t rank = std::ssize(perm);
  std::vector<int64_t> inverse(rank);
  for (int64_t d = 0; d < rank; ++d) inverse[NormalizeAxis(perm[d], rank, "perm")] = d;
  context.Add(context.input(0), ops::Transpose(context.grad(), inverse));
}

/// Turns each element of a `StridedSlice`'s bounds into the slicing of some dims.
class SliceResolver {
 public:
  SliceResolver(const Shape& shape, const SliceBounds& bounds, const Attrs& masks)
      : shape_(&shape), bounds_(&bounds), masks_(&masks) {}

  Slicing Resolve() && {
    int64_t ellipses = 0;
    int64_t indexed = 0;
    for (int64_t i = 0; i < bounds_->length; ++i) {
      ellipses += Has("ellipsis_mask", i) ? 1 : 0;
      indexed += Has("ellipsis_mask", i) || Has("new_axis_mask", i) ? 0 : 1;
    }
    if (ellipses > 1) Fail("ellipsis_mask marks {} ellipses; there may be one", ellipses);
    if (indexed > shape_->rank())
      Fail("begin indexes {} dims, but x has shape {}", indexed, *shape_);
    for (int64_t i = 0; i < bounds_->length; ++i) {
      if (Has("ellipsis_mask", i)) {
        TakeWhole(shape_->rank() - indexed);
      } else if (Has("new_axis_mask", i)) {
        slicing_.result.push_back(1);
      } else {
        const std::optional<int64_t> step = At(bounds_->strides, i);
        if (step == 0) Fail("strides[{}] is 0", i);
        Has("shrink_axis_mask", i) ? TakeOne(i, step) : TakeRange(i, step);
      }
    }
    TakeWhole(shape_->rank() - axis());
    return std::move(slicing_);
  }

 private:
  static std::optional<int64_t> At(const Tensor& vector, int64_t i) {
    return vector.defined() ? std::optional(vector.integer(i)) : std::nullopt;
  }
  bool Has(std::string_view mask, int64_t i) const {
    return i < 64 && (std::get<int64_t>(masks_->find(mask)->second) >> i & 1) != 0;
  }
  int64_t axis() const { return slicing_.counts.rank(); }
  int64_t dim() const { return (*shape_)[axis()]; }

  void Take(int64_t first, int64_t step, int64_t count, bool keeps_dim = true) {
    slicing_.firsts.push_back(count == 0 ? 0 : first);
    slicing_.steps.push_back(count > 1 ? step : 1);  // An unused step may be huge.
    slicing_.counts.push_back(count);
    if (keeps_dim) slicing_.result.push_back(count);
  }

  void TakeWhole(int64_t dims) {
    for (int64_t d = 0; d < dims; ++d) Take(0, 1, dim());
  }

  void TakeOne(int64_t i, std::optional<int64_t> step) {
    if (step && *step < 0)
      Fail("strides[{}] = {} is negative, but takes a single position", i, *step);
    const std::optional<int64_t> index = At(bounds_->begin, i);
    if (!index || dim() == kUnknown) return Take(0, 1, 1, false);
    if (*index < -dim() || *index >= dim())
      Fail("begin[{}] = {} is outside [{}, {}), for dim {} of x", i, *index, -dim(), dim(), axis());
    Take(*index < 0 ? *index + dim() : *index, 1, 1, false);
  }

  void TakeRange(int64_t i, std::optional<int64_t> known_step) {
    if (!known_step || dim() == kUnknown) return Take(0, 1, kUnknown);
    const int64_t step = *known_step;
    const int64_t low = step > 0 ? 0 : -1;
    const int64_t high = dim() + low;
    const auto clamped = [&](std::optional<int64_t> bound) {
      return bound ? std::optional(std::clamp(*bound < 0 ? *bound + dim() : *bound, low, high))
                   : bound;
    };
    const auto first =
        Has("begin_mask", i) ? (step > 0 ? low : high) : clamped(At(bounds_->begin, i));
    const auto stop = Has("end_mask", i) ? (step > 0 ? high : low) : clamped(At(bounds_->end, i));
    if (!first || !stop) return Take(0, 1, kUnknown);
    const int64_t distance = step > 0 ? *stop - *first : *first - *stop;
    Take(*first, step, distance > 0 ? std::abs((distance - 1) / step) + 1 : 0);
  }

  const Shape* shape_;
  const SliceBounds* bounds_;
  const Attrs* masks_;
  Slicing slicing_;
};

}  // namespace

Slicing ResolveStridedSlice(const Shape& shape, const SliceBounds& bounds, const Attrs& masks) {
  return SliceResolver(shape, bounds, masks).Resolve();
}

GVAR_DEF(PrimitivePtr, kPrimTranspose,
         Primitive{.name = "Transpose",
                   .summary = "x with its dims in another order.",
                   .details = "Dim d of the result is dim `perm[d]` of x.",
                   .inputs = {{"x", kAnyData}},
                   .outputs = {{"output", kAnyData}},
                   .attrs = {{"perm", AttrType::kInts}},
                   .infer = InferDenseTranspose,
                   .gradient = DenseTransposeGradient});

GVAR_DEF(PrimitivePtr, kPrimBroadcastTo,
         Primitive{.name = "BroadcastTo",
                   .summary = "x stretched to shape, as by NumPy.",
                   .details = "With a scalar x, it fills a new tensor.",
                   .inputs = {{"x", kAnyData}, ShapeInput("shape", kIndexType)},
                   .outputs = {{"output", kAnyData}},
                   .infer = InferBroadcastTo,
                   .gradient = [](GradientContext& context) {
                     const Value x = context.input(0);
                     context.Add(x, ops::SumTo(context.grad(), ShapeOf(x)));
                   }});

GVAR_DEF(PrimitivePtr, kPrimTile,
         Primitive{.name = "Tile",
                   .summary = "x repeated multiples[d] times along each dim d.",
                   .details = "`multiples` has one element for each dim of x.",
                   .inputs = {{"x", kAnyData}, ShapeInput("multiples", kIndexType)},
                   .outputs = {{"output", kAnyData}},
                   .infer = InferTile,
                   .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSlice,
         Primitive{
             .name = "Slice",
             .summary = "The block of x that starts at begin and has the dims size.",
             .details = "A size of -1 takes the rest of its dim. A block that leaves x is refused.",
             .inputs = {{"x", kAnyData},
                        ShapeInput("begin", kIndexType),
                        ShapeInput("size", kIndexType)},
             .outputs = {{"output", kAnyData}},
             .infer = InferDenseSlice,
             .gradient = MovedGradient});

GVAR_DEF(
    PrimitivePtr, kPrimStridedSlice,
    Primitive{
        .name = "StridedSlice",
        .summary = "x[begin:end:strides], as in Python.",
        .details = "Bit i of a mask changes the meaning of element i. `begin_mask` and `end_mask` "
                   "leave that bound out; `ellipsis_mask` makes it `...`, `new_axis_mask` makes it "
                   "`None`, and `shrink_axis_mask` makes it the single index `begin[i]`.",
        .inputs = {{"x", kAnyData},
                   ShapeInput("begin", kIndexType),
                   ShapeInput("end", kIndexType),
                   ShapeInput("strides", kIndexType)},
        .outputs = {{"output", kAnyData}},
        .attrs = {IntAttr("begin_mask", 0), IntAttr("end_mask", 0), IntAttr("ellipsis_mask", 0),
                  IntAttr("new_axis_mask", 0), IntAttr("shrink_axis_mask", 0)},
        .infer = InferStridedSlice,
        .gradient = MovedGradient});

namespace ops {

Value Transpose(Value x, std::vector<int64_t> perm, NodeOptions options) {
  return Call(kPrimTranspose, {x}, std::move(options), {{"perm", std::move(perm)}});
}

Value BroadcastTo(ValueLike x, ValueLike shape, NodeOptions options) {
  return Call(kPrimBroadcastTo, {x, shape}, std::move(options));
}

Value Tile(ValueLike x, ValueLike multiples, NodeOptions options) {
  return Call(kPrimTile, {x, multiples}, std::move(options));
}

Value Slice(ValueLike x, ValueLike begin, ValueLike size, NodeOptions options) {
  return Call(kPrimSlice, {x, begin, size}, std::move(options));
}

Value StridedSlice(ValueLike x, ValueLike begin, ValueLike end, ValueLike strides, SliceMasks masks,
                   NodeOptions options) {
  return Call(kPrimStridedSlice, {x, begin, end, strides}, std::move(options),
              {{"begin_mask", masks.begin_mask},
               {"end_mask", masks.end_mask},
               {"ellipsis_mask", masks.ellipsis_mask},
               {"new_axis_mask", masks.new_axis_mask},
               {"shrink_axis_mask", masks.shrink_axis_mask}});
}

}  // namespace ops
}  // namespace sporadic
