#include <sporadic/internal/reduction.h>

#include "coo/operand.h"
#include "dense/operand.h"
#include "gradient/products.h"

namespace sporadic {
namespace {

Shape ReducedShape(const InferContext& context, const Shape& shape) {
  const bool keeps_dims = context.attr<bool>("keep_dims");
  if (!shape.has_rank()) return keeps_dims || context.has_attr("axis") ? shape : Shape();
  const Shape is_reduced = ReducedDims(context.attrs(), shape.rank());
  Shape result;
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (is_reduced[d] == 0 || keeps_dims) result.push_back(is_reduced[d] == 0 ? shape[d] : 1);
  }
  return result;
}

Primitive DenseReduction(std::string name, TypeRule data, std::string_view gives,
                         std::string_view of_none) {
  return {.name = std::move(name),
          .summary = fmt::format("{} along axis.", gives),
          .details = fmt::format("If `axis` is omitted, all dims are reduced; if it is `[]`, none "
                                 "is. Reducing zero elements gives {}.",
                                 of_none),
          .inputs = {{"x", data}},
          .outputs = {{"output", data}},
          .attrs = {{.name = "axis", .type = AttrType::kInts, .optional = true}, Flag("keep_dims")},
          .infer = [](InferContext& context) {
            context.AddOutput(0, ReducedShape(context, context.input(0).shape));
          }};
}

void InferSumTo(InferContext& context) {
  const auto [x, given] = context.inputs<2>();
  const Operand target{{.shape = given.AsShape()}, "the result"};
  ExpectBroadcastsTo(target, x.shape, "the shape of x");
  context.AddOutput(0, target.shape);
}

Primitive SparseReduction(std::string name, std::string_view gives) {
  Primitive sparse = DenseReduction(std::move(name), kRealData, gives, "0");
  sparse.details += " The result is dense.";
  sparse.inputs = CooInputs("indices", "values", "shape", kRealData);
  sparse.infer = [](InferContext& context) {
    context.AddOutput(0, ReducedShape(context, InferCoo(context).shape));
  };
  return sparse;
}

void InferPosition(InferContext& context) {
  const DType dtype = DTypeAttr(context, "output_type", dtypes::kIndex);
  Shape shape = context.input(0).shape;
  if (shape.has_rank()) {
    const int64_t axis = NormalizeAxis(context.attr<int64_t>("axis"), shape.rank(), "axis");
    if (shape[axis] == 0) Fail("x has shape {}, with no element along axis {}", shape, axis);
    if (dtype == DType::kInt32 && shape[axis] > INT32_MAX)
      Fail("dim {} of x is {}, too much for an output_type of int32", axis, shape[axis]);
    shape = WithTrailingDims(DimsOf(shape, 0, axis), shape, axis + 1);
  }
  context.AddOutput(0, Abstract{dtype, shape});
}

Primitive PositionOf(std::string name, std::string_view extreme) {
  return {.name = std::move(name),
          .summary = fmt::format("The position of the {} element along axis.", extreme),
          .details = "Of equal elements the first wins, and a NaN beats any number.",
          .differences = "TensorFlow does not say what a NaN gives.",
          .inputs = {{"x", kRealData, {.min = 1}}},
          .outputs = {{"output", kIndexType}},
          .attrs = {IntAttr("axis", -1), {"output_type", AttrType::kString, "int64"}},
          .infer = InferPosition};
}

Primitive AlongLastDim(std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .details =
              "Large logits do not overflow. A NaN or +inf, or only -inf, makes its whole row NaN.",
          .inputs = {{"x", kFloatData, {.min = 1}}},
          .outputs = {{"output", kFloatData}},
          .infer = InferSameShape};
}

void InferCumulation(InferContext& context) {
  const Shape& shape = context.input(0).shape;
  if (shape.has_rank()) NormalizeAxis(context.attr<int64_t>("axis"), shape.rank(), "axis");
  context.AddOutput(0, shape);
}

Primitive Running(std::string name, std::string_view total, std::string_view remark = {}) {
  return {.name = std::move(name),
          .summary = fmt::format("The running {} along axis.", total),
          .details = fmt::format(
              "`exclusive` leaves each element out of its own {}; `reverse` starts from the end.{}",
              total, remark),
          .inputs = {{"x", kRealData, {.min = 1}}},
          .outputs = {{"output", kRealData}},
          .attrs = {IntAttr("axis", 0), Flag("exclusive"), Flag("reverse")},
          .infer = InferCumulation};
}

/// `reduced`, which is like the result of the reduction `node`, with its reduced dims kept.
Value WithKeptDims(const CNode& node, Value reduced) {
  if (std::get<bool>(node.attrs.at("keep_dims")) || !node.attrs.contains("axis")) return reduced;
  Attrs keeping = node.attrs;
  keeping["keep_dims"] = true;
  const Value kept = node.output().graph().Apply(node.primitive, node.inputs, keeping).output();
  // Only an unknown rank makes it worth running that reduction, for its shape.
  const Shape& shape = kept.abstract().shape;
  if (!shape.has_rank()) return ShapedLike(reduced, kept);
  const Shape is_reduced = ReducedDims(node.attrs, shape.rank());
  for (int64_t d = 0; d < shape.rank(); ++d) {
    if (is_reduced[d] == 1) reduced = ops::ExpandDims(reduced, d);
  }
  return reduced;
}

Grouping AxisGroups(const CNode& node) {
  return {.sum = [&node](Value x) { return Reapply(node, {{0, x}}, &kPrimReduceSum).output(); },
          .spread = [&node](Value reduced) { return WithKeptDims(node, reduced); }};
}

Grouping EntryGroups(const CNode& node) {
  const CooValue x{node.inputs[0][0], node.inputs[1][0], node.inputs[2][0]};
  return {.sum =
              [&node](Value values) {
                return Reapply(node, {{1, values}}, &kPrimSparseReduceSum).output();
              },
          .spread =
              [&node, x](Value reduced) {
                const Value zeros = ops::BroadcastTo(Number(reduced, 0), ShapeOf(x.values));
                return ops::SparseDenseCwiseAdd({x.indices, zeros, x.dense_shape},
                                                WithKeptDims(node, reduced))
                    .values;
              }};
}

void AddSpread(GradientContext& context, Value reduced) {
  const Value x = context.input(0);
  context.Add(x, ops::BroadcastTo(WithKeptDims(context.node(), reduced), ShapeOf(x)));
}

void SumGradient(GradientContext& context) { AddSpread(context, context.grad()); }

void MeanGradient(GradientContext& context) {
  const Value g = Unnarrowed(context.grad());
  const Value count = SizeOf(context.input(0)) / ops::Maximum(SizeOf(g), Int64(g, 1));
  AddSpread(context, g / ops::Cast(count, g.abstract().dtype));
}

void ProdGradient(GradientContext& context) {
  context.Add(context.input(0), ProductTerm(context, AxisGroups(context.node())));
}

void ExtremeGradient(GradientContext& context) {
  context.Add(context.input(0), ExtremeTerm(context, context.input(0), AxisGroups(context.node())));
}

void SparseSumGradient(GradientContext& context) {
  context.Add(context.input(1), EntryGroups(context.node()).spread(context.grad()));
}

void SparseMaxGradient(GradientContext& context) {
  context.Add(context.input(1),
              ExtremeTerm(context, context.input(1), EntryGroups(context.node())));
}

void DenseSoftmaxGradient(GradientContext& context) {
  const Value g = context.grad();
  const Value y = context.output();
  context.Add(context.input(0), (g - ops::ReduceSum(g * y, ops::Along(-1, true))) * y);
}

void LogSoftmaxGradient(GradientContext& context) {
  const Value g = context.grad();
  context.Add(context.input(0),
              g - ops::Exp(context.output()) * ops::ReduceSum(g, ops::Along(-1, true)));
}

ops::Cumulation CumulationOf(const GradientContext& context) {
  return {context.attr<int64_t>("axis"), context.attr<bool>("exclusive"),
          context.attr<bool>("reverse")};
}

/// For each element, the sum of `terms` over the running totals that it is part of.
Value SumOverTotals(Value terms, ops::Cumulation how) {
  return ops::CumSum(terms, {how.axis, how.exclusive, !how.reverse});
}

void CumSumGradient(GradientContext& context) {
  context.Add(context.input(0), SumOverTotals(context.grad(), CumulationOf(context)));
}

void CumProdGradient(GradientContext& context) {
  const ops::Cumulation how = CumulationOf(context);
  const Value x = Converted(context.input(0), DType::kFloat64);
  const Value g = Converted(context.grad(), DType::kFloat64);
  const auto pulled = [&](Value factors) {
    return SumOverTotals(g * ops::CumProd(factors, how), how);
  };
  // A zero or an infinity cannot be divided out, so its products are taken without it. Any that
  // follow the first in their line are left out together, as the first decides their products.
  const Value is_indivisible = IsIndivisible(x);
  const Value divisible = DivisiblePart(x);
  const Value is_early =
      IsZero(ops::CumSum(AsInt64(is_indivisible), {how.axis, true, how.reverse}));
  const Value of_first = pulled(ops::Select(is_indivisible && is_early, 1, x));
  const Value of_later = pulled(ops::Select(is_early, x, divisible)) / divisible;
  context.Add(context.input(0),
              ops::Select(is_indivisible, ops::Select(is_early, of_first, of_later),
                          pulled(x) / divisible));
}

void CumMaxGradient(GradientContext& context) {
  const ops::Cumulation how = CumulationOf(context);
  const Value x = context.input(0);
  // Positions are counted in the direction of travel, so that the latest record has the highest.
  const auto turned = [&](Value positions) {
    return how.reverse ? SizeOf(x) - 1 - positions : positions;
  };
  const Value is_record = x == ops::CumMax(x, {how.axis, false, how.reverse}) || ops::IsNan(x);
  const Value latest = ops::CumMax(ops::Select(is_record, turned(PositionsIn(x)), -1), how);
  context.Add(x, SumAtPositions(context.grad(), ops::Select(latest < 0, -1, turned(latest)), x));
}

Value Cumulate(PrimitivePtr primitive, Value x, ops::Cumulation how, NodeOptions options) {
  return Call(primitive, {x}, std::move(options),
              {{"axis", how.axis}, {"exclusive", how.exclusive}, {"reverse", how.reverse}});
}

Value Reduce(PrimitivePtr primitive, const std::vector<ArgumentLike>& inputs, const ops::Axes& axes,
             NodeOptions options) {
  Attrs attrs{{"keep_dims", axes.keep_dims}};
  if (axes.axis) attrs["axis"] = *axes.axis;
  return Call(primitive, inputs, std::move(options), std::move(attrs));
}

}  // namespace

Shape ReducedDims(const Attrs& attrs, int64_t rank) {
  const auto axes = attrs.find("axis");
  Shape is_reduced;
  for (int64_t d = 0; d < rank; ++d) is_reduced.push_back(axes == attrs.end() ? 1 : 0);
  if (axes == attrs.end()) return is_reduced;
  for (const int64_t given : std::get<std::vector<int64_t>>(axes->second)) {
    const int64_t axis = NormalizeAxis(given, rank, "axis");
    if (std::exchange(is_reduced[axis], 1) == 1) Fail("axis names dim {} twice", axis);
  }
  return is_reduced;
}

GVAR_DEF(PrimitivePtr, kPrimReduceSum,
         WithRule(DenseReduction("ReduceSum", kRealData, "The sum", "0"), SumGradient));
GVAR_DEF(PrimitivePtr, kPrimReduceMean,
         WithRule(DenseReduction("ReduceMean", kRealData, "The mean",
                                 "NaN, or 0 for integers, whose mean is rounded toward 0"),
                  MeanGradient));
GVAR_DEF(PrimitivePtr, kPrimReduceProd,
         WithRule(DenseReduction("ReduceProd", kRealData, "The product", "1"), ProdGradient));
GVAR_DEF(PrimitivePtr, kPrimReduceMax,
         WithRule(DenseReduction("ReduceMax", kRealData,
                                 "The largest element, or NaN if there is one,",
                                 "the lowest integer, or -inf"),
                  ExtremeGradient));
GVAR_DEF(PrimitivePtr, kPrimReduceMin,
         WithRule(DenseReduction("ReduceMin", kRealData,
                                 "The smallest element, or NaN if there is one,",
                                 "the highest integer, or inf"),
                  ExtremeGradient));
GVAR_DEF(PrimitivePtr, kPrimReduceAny,
         DenseReduction("ReduceAny", kBoolType, "Whether any element holds", "false"));
GVAR_DEF(PrimitivePtr, kPrimReduceAll,
         DenseReduction("ReduceAll", kBoolType, "Whether every element holds", "true"));

GVAR_DEF(PrimitivePtr, kPrimSumTo,
         Primitive{
             .name = "SumTo",
             .summary = "The sum of x over the dims along which shape would be broadcast to it.",
             .details = "The result has the dims in `shape`. It is the gradient of `BroadcastTo`.",
             .differences = "TensorFlow sums over the axes from BroadcastGradientArgs.",
             .inputs = {{"x", kRealData}, ShapeInput("shape", kIndexType)},
             .outputs = {{"output", kRealData}},
             .infer = InferSumTo,
             .gradient = [](GradientContext& context) {
               const Value x = context.input(0);
               context.Add(x, ops::BroadcastTo(context.grad(), ShapeOf(x)));
             }});

GVAR_DEF(PrimitivePtr, kPrimSparseReduceSum,
         WithRule(SparseReduction("SparseReduceSum", "The sum of a COO tensor"),
                  SparseSumGradient));
GVAR_DEF(PrimitivePtr, kPrimSparseReduceMax,
         WithRule(WithNanRule(SparseReduction("SparseReduceMax",
                                              "The largest stored entry of a COO tensor")),
                  SparseMaxGradient));

GVAR_DEF(PrimitivePtr, kPrimArgmax, PositionOf("Argmax", "largest"));
GVAR_DEF(PrimitivePtr, kPrimArgmin, PositionOf("Argmin", "smallest"));

GVAR_DEF(PrimitivePtr, kPrimSoftmax,
         WithRule(AlongLastDim("Softmax", "exp(x) over its sum along the last dim."),
                  DenseSoftmaxGradient));
GVAR_DEF(PrimitivePtr, kPrimLogSoftmax,
         WithRule(AlongLastDim("LogSoftmax", "The logarithm of the softmax along the last dim."),
                  LogSoftmaxGradient));

GVAR_DEF(PrimitivePtr, kPrimCumSum, WithRule(Running("CumSum", "sum"), CumSumGradient));
GVAR_DEF(PrimitivePtr, kPrimCumProd, WithRule(Running("CumProd", "product"), CumProdGradient));
GVAR_DEF(PrimitivePtr, kPrimCumMax,
         WithRule(Running("CumMax", "maximum",
                          " A NaN spreads, and no elements give the lowest integer, or -inf. In a "
                          "tie, the latest gets the gradient."),
                  CumMaxGradient));

namespace ops {

Value ReduceSum(Value x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimReduceSum, {x}, axes, std::move(options));
}

Value ReduceMean(Value x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimReduceMean, {x}, axes, std::move(options));
}

Value ReduceProd(Value x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimReduceProd, {x}, axes, std::move(options));
}

Value ReduceMax(Value x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimReduceMax, {x}, axes, std::move(options));
}

Value ReduceMin(Value x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimReduceMin, {x}, axes, std::move(options));
}

Value ReduceAny(Value x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimReduceAny, {x}, axes, std::move(options));
}

Value ReduceAll(Value x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimReduceAll, {x}, axes, std::move(options));
}

Value SumTo(ValueLike x, ValueLike shape, NodeOptions options) {
  return Call(kPrimSumTo, {x, shape}, std::move(options));
}

Value SparseReduceSum(const CooValue& x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimSparseReduceSum, {x.indices, x.values, x.dense_shape}, axes,
                std::move(options));
}

Value SparseReduceMax(const CooValue& x, const Axes& axes, NodeOptions options) {
  return Reduce(kPrimSparseReduceMax, {x.indices, x.values, x.dense_shape}, axes,
                std::move(options));
}

Value Argmax(Value x, int64_t axis, DType output_type, NodeOptions options) {
  return Call(kPrimArgmax, {x}, std::move(options),
              {{"axis", axis}, {"output_type", ToString(output_type)}});
}

Value Argmin(Value x, int64_t axis, DType output_type, NodeOptions options) {
  return Call(kPrimArgmin, {x}, std::move(options),
              {{"axis", axis}, {"output_type", ToString(output_type)}});
}

Value Softmax(Value x, NodeOptions options) { return Call(kPrimSoftmax, {x}, std::move(options)); }

Value LogSoftmax(Value x, NodeOptions options) {
  return Call(kPrimLogSoftmax, {x}, std::move(options));
}

Value CumSum(Value x, Cumulation cumulation, NodeOptions options) {
  return Cumulate(kPrimCumSum, x, cumulation, std::move(options));
}

Value CumProd(Value x, Cumulation cumulation, NodeOptions options) {
  return Cumulate(kPrimCumProd, x, cumulation, std::move(options));
}

Value CumMax(Value x, Cumulation cumulation, NodeOptions options) {
  return Cumulate(kPrimCumMax, x, cumulation, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
