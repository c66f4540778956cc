#include <sporadic/internal/array.h>
#include <sporadic/ops/array.h>

#include "dense/operand.h"
#include "gradient/products.h"

namespace sporadic {
namespace {

void InferScatterNd(InferContext& context) {
  const auto [x, indices, updates] = context.inputs<3>();
  const auto& reduce = context.attr<std::string>("reduce");
  if (ScatterFunction(reduce) != Function::kIdentity && !kRealOrBool.contains(x.dtype))
    Fail("reduce = {} needs real numbers or bool, but x is {}", Quote(reduce), x.dtype);
  const int64_t last = indices.shape.rank() - 1;
  if (const int64_t depth = indices.dim(last); x.shape.has_rank() && depth != kUnknown) {
    if (depth > x.shape.rank())
      Fail("indices holds {} coordinates, but x has shape {}", depth, x.shape);
    MergeShapes(updates.shape, "the shape of updates",
                WithTrailingDims(DimsOf(indices.shape, 0, last), x.shape, depth),
                "that of the slices of x at indices");
  }
  context.AddOutput(0, x.shape);
}

/// Each element of x is in one group with the updates for it.
void ScatteredProductGradient(GradientContext& context) {
  const auto [x, indices, updates] = context.inputs<3>();
  const Value own = PositionsIn(x);
  const Value ids = ops::Concat({Flat(own), Flat(ops::GatherNd(own, indices))});
  const Value count = SizeOf(x);
  const Value terms =
      ProductTerm(ops::Concat({Flat(x), Flat(updates)}), Flat(context.grad()),
                  {.sum = [&](Value all) { return ops::UnsortedSegmentSum(all, ids, count); },
                   .spread = [&](Value reduced) { return ops::Gather(reduced, ids); }},
                  [&](Value all) { return ops::UnsortedSegmentProd(all, ids, count); });
  context.Add(x, ShapedLike(Between(terms, Int64(x, 0), count), x));
  context.Add(updates, ShapedLike(Between(terms, count, SizeOf(terms)), updates));
}

void ScatteredExtremeGradient(GradientContext& context) {
  const auto [x, indices, updates] = context.inputs<3>();
  const Value g = Unnarrowed(context.grad());
  const Value x_wins = x == context.output() || ops::IsNan(x);
  const Value update_wins =
      updates == ops::GatherNd(context.output(), indices) || ops::IsNan(updates);
  const Value winners = ops::ScatterNd(AsInt64(x_wins), indices, AsInt64(update_wins), "sum");
  const Value share = g / ops::Cast(winners, g.abstract().dtype);
  context.Add(x, Where(x_wins, share));
  context.Add(updates, Where(update_wins, ops::GatherNd(share, indices)));
}

void ScatterNdGradient(GradientContext& context) {
  const Function function = ScatterFunction(context.attr<std::string>("reduce"));
  if (function == Function::kIdentity) return MovedGradient(context);
  if (function == Function::kMul) return ScatteredProductGradient(context);
  if (function != Function::kAdd) return ScatteredExtremeGradient(context);
  context.Add(context.input(0), context.grad());
  context.Add(context.input(2), ops::GatherNd(context.grad(), context.input(1)));
}

}  // namespace

Function ScatterFunction(std::string_view reduce) {
  if (reduce == "replace") return Function::kIdentity;
  if (reduce == "sum") return Function::kAdd;
  if (reduce == "prod") return Function::kMul;
  if (reduce == "max") return Function::kMaximum;
  if (reduce == "min") return Function::kMinimum;
  Fail(R"(reduce = {}; expected "replace", "sum", "prod", "max" or "min")", Quote(reduce));
}

GVAR_DEF(PrimitivePtr, kPrimScatterNd,
         Primitive{
             .name = "ScatterNd",
             .summary = "x, with the slices at indices replaced by updates, or combined with them.",
             .details = "`updates` has the shape of `GatherNd(x, indices)`. With a `reduce` of "
                        "`replace`, the last of repeated indices wins. `sum`, `prod`, `max` and "
                        "`min` take real numbers or bool, and count x and every update; a NaN "
                        "spreads, and ties share the gradient. A coordinate outside its dim, "
                        "or a negative one, is refused.",
             .differences = "It is TensorFlow's TensorScatterUpdate, TensorScatterAdd and so on.",
             .inputs = {{"x", kAnyData, {.min = 1}},
                        {"indices", kIndexType, {.min = 1}},
                        {"updates", kAnyData}},
             .outputs = {{"output", kAnyData}},
             .attrs = {{"reduce", AttrType::kString, "replace"}},
             .infer = InferScatterNd,
             .gradient = ScatterNdGradient});

Value ops::ScatterNd(ValueLike x, ValueLike indices, ValueLike updates, std::string reduce,
                     NodeOptions options) {
  return Call(kPrimScatterNd, {x, indices, updates}, std::move(options),
              {{"reduce", std::move(reduce)}});
}

}  // namespace sporadic
