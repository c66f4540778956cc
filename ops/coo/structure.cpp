#include <algorithm>

#include "coo/operand.h"
#include "gradient/rule.h"

// The COO operators that move entries, and their gradients.

namespace sporadic {
namespace {

constexpr TypeRule kGradient{dtypes::kNumeric | DType::kBool, "T"};

/// The product of the positive dims, which must fit even if another dim is 0.
int64_t ProductOfPositive(const Shape& shape, const std::string& name) {
  const std::string what = "the product of the dims in " + name;
  int64_t product = 1;
  for (const int64_t dim : shape) product = MultiplyDims(product, std::max<int64_t>(dim, 1), what);
  return product;
}

/// `new_shape`, with `kUnknown` for its -1.
Shape RequestedShape(const Operand& new_shape) {
  if (!new_shape.value.defined()) return new_shape.AsShape();
  const Shape shape(new_shape.value.values<int64_t>());
  const auto below = std::ranges::find_if(shape, [](int64_t dim) { return dim < -1; });
  if (below != shape.end()) Fail("new_shape[{}] = {} is below -1", below - shape.begin(), *below);
  const auto open = std::ranges::count(shape, -1);
  if (open > 1) Fail("new_shape has -1 more than once");
  if (open == 1 && std::ranges::count(shape, 0) > 0) Fail("new_shape has both -1 and 0");
  return shape;
}

void InferReshape(InferContext& context) {
  const auto [indices, shape, new_shape] = context.inputs<3>();
  MergeAxes(indices, 1, shape, 0);
  const Shape from = shape.AsShape();
  Shape to = RequestedShape(new_shape);
  ProductOfPositive(from, shape.name);
  const int64_t given = ProductOfPositive(to, new_shape.name);
  const int64_t elements = ElementCount(from);
  if (new_shape.value.defined() && elements != kUnknown) {
    const int64_t open = std::ranges::find(to, kUnknown) - to.begin();
    if (open < to.rank() && elements % given == 0) to[open] = elements / given;
    if (ElementCount(to) != elements) {
      Fail("the {} elements of shape {} do not fill new_shape {}", elements, from, to);
    }
  }
  context.AddOutput(0, Shape{indices.dim(0), new_shape.dim(0)});
  context.AddOutput(1, DimsVector(to));
}

void InferConcat(InferContext& context) {
  ExpectEqualLengths(context, 0, 3);
  const std::vector<Operand>& shapes = context.list(2);
  if (shapes.size() < 2) Fail("sp_input_shapes needs 2 tensors or more, but got {}", shapes.size());
  int64_t entries = 0;
  int64_t length = 0;
  int64_t axis = 0;
  int64_t rank = kUnknown;
  Shape joined = Shape::Unknown();
  for (size_t k = 0; k < shapes.size(); ++k) {
    CooDims piece = InferCoo(context.list(0)[k], context.list(1)[k], shapes[k]);
    rank = MergeDims(piece.rank, "the length of " + shapes[k].name, rank, "that of those before");
    entries = AddDims(entries, piece.entries, "the number of entries");
    if (!piece.shape.has_rank()) {
      length = kUnknown;
      continue;
    }
    axis = NormalizeAxis(context.attr<int64_t>("concat_dim"), rank, "concat_dim");
    length = AddDims(length, std::exchange(piece.shape[axis], kUnknown), "the concatenated dim");
    joined = MergeShapes(piece.shape, shapes[k].name, joined, "those before, but for concat_dim");
  }
  if (joined.has_rank()) joined[axis] = length;
  AddEntries(context, entries, rank);
  context.AddOutput(2, DimsVector(joined));
}

void InferSplit(InferContext& context) {
  const Operand& split_dim = context.input(0);
  ExpectOneElement(split_dim);
  const CooDims x = InferCoo(context, 1);
  const int64_t pieces = context.attr<int64_t>("num_split");
  if (pieces < 1) Fail("num_split = {} is below 1", pieces);
  ExpectListFits(pieces, "num_split");

  const bool has_axis = split_dim.value.defined() && x.shape.has_rank();
  const int64_t axis =
      has_axis ? NormalizeAxis(split_dim.value.integer(0), x.rank, "split_dim") : 0;
  const int64_t length = has_axis ? x.shape[axis] : kUnknown;
  if (length != kUnknown && pieces > length) {
    Fail("num_split = {} is above shape[{}] = {}", pieces, axis, length);
  }
  Shape shape = has_axis || pieces == 1 ? x.shape : Shape::Unknown(x.shape.rank());
  for (int64_t k = 0; k < pieces; ++k) {
    if (length != kUnknown) shape[axis] = length / pieces + (k < length % pieces ? 1 : 0);
    AddEntries(context, pieces == 1 || x.entries == 0 ? x.entries : kUnknown, x.rank);
    context.AddOutput(2, DimsVector(shape));
  }
}

void InferSlice(InferContext& context) {
  const auto [indices, values, shape, start_input, size_input] = context.inputs<5>();
  const CooDims x = InferCoo(context);
  const int64_t rank = MergeDims(MergeAxes(start_input, 0, size_input, 0), "the length of start",
                                 x.rank, "the rank");
  const Shape dims = WithRank(x.shape, rank);
  const Shape start = WithRank(start_input.AsShape(), rank);
  const Shape size = WithRank(size_input.AsShape(), rank);
  Shape window = WithRank(Shape::Unknown(), rank);
  if (dims.has_rank() && start.has_rank() && size.has_rank()) {
    window = size;
    for (int64_t d = 0; d < rank; ++d) {
      const bool has_rest = dims[d] != kUnknown && start[d] != kUnknown;
      const int64_t rest = has_rest ? std::max<int64_t>(dims[d] - start[d], 0) : kUnknown;
      window[d] = size[d] == 0 || rest == 0 ? 0 : std::min(size[d], rest);
    }
  }
  AddEntries(context, x.entries == 0 || std::ranges::count(window, 0) > 0 ? 0 : kUnknown, rank);
  context.AddOutput(2, DimsVector(window));
}

void InferSliceGrad(InferContext& context) {
  const auto [gradient, indices, start, new_indices] = context.inputs<4>();
  MergeAxes(gradient, 0, new_indices, 0);
  MergeAxes(indices, 1, new_indices, 1);
  MergeAxes(new_indices, 1, start, 0);
  if (MergeAxes(indices, 1, start, 0) == 0) Fail("indices has no columns");
  start.AsShape();  // For its refusal of a negative element.
  context.AddOutput(0, Shape{indices.dim(0)});
}

void InferFillEmptyRows(InferContext& context) {
  const CooDims x = InferCoo(context);
  const int64_t rows = x.shape.has_rank() ? x.shape[0] : kUnknown;
  if (rows > 0 && std::ranges::count(x.shape, 0) > 0) {
    Fail("dense_shape {} has rows, but no place in them for an entry", x.shape);
  }
  AddEntries(context, x.entries == 0 ? rows : kUnknown, x.rank);
  context.AddOutput(2, Shape{rows});
  context.AddOutput(3, Shape{x.entries});
}

void SliceGradient(GradientContext& context) {
  const auto [indices, values, shape, start] = context.inputs<4>();
  context.Add(values, ops::SparseSliceGrad(context.grad(1), indices, start, context.output(0)));
}

void FillEmptyRowsGradient(GradientContext& context) {
  const auto [for_values, for_default] =
      ops::SparseFillEmptyRowsGrad(context.output(3), context.grad(1));
  context.Add(context.input(1), for_values);
  context.Add(context.input(3), for_default);
}

void FillEmptyRowsGradGradient(GradientContext& context) {
  const auto [map, x] = context.inputs<2>();
  const Value is_unnamed = IsZero(SumAtPositions(Filled(map, 1), map, x));
  context.Add(x, ops::Select(is_unnamed, context.grad(1), SumAtPositions(context.grad(0), map, x)));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSparseReorder,
         Primitive{.name = "SparseReorder",
                   .summary = "The entries of a COO tensor in row-major order.",
                   .details = "The sort is stable: duplicates all stay, in input order.",
                   .differences = "TensorFlow leaves the order of duplicates open.",
                   .inputs = CooInputs("indices", "values", "shape", kAnyData),
                   .outputs = EntryOutputs("x", "y", kAnyData),
                   .infer =
                       [](InferContext& context) {
                         const CooDims x = InferCoo(context);
                         AddEntries(context, x.entries, x.rank);
                       },
                   .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseReshape,
         Primitive{
             .name = "SparseReshape",
             .summary = "The positions of a COO tensor's entries in another shape.",
             .details = "Each entry keeps its row-major offset and its place in the list. "
                        "One dim of `new_shape` may be -1, unless another is 0; `y_shape` "
                        "has it resolved. Either shape may have rank 0. The product of the "
                        "positive dims of each must fit int64.",
             .inputs = {CooIndices("x", "indices"),
                        PartOf("x", GroupKind::kCoo, "dense_shape",
                               ShapeInput("shape", kInt64Type)),
                        ShapeInput("new_shape", kInt64Type)},
             .outputs = AsParts<OutputDef>("x", GroupKind::kCoo, {"indices", "dense_shape"},
                                           {{"y_indices", kInt64Type}, ShapeOutput("y_shape")}),
             .infer = InferReshape});

GVAR_DEF(PrimitivePtr, kPrimSparseConcat,
         Primitive{.name = "SparseConcat",
                   .summary = "Two or more COO tensors, joined along one dim.",
                   .details = "Their other dims must be equal. A negative `concat_dim` counts from "
                              "the end. The result is sorted as by `SparseReorder`.",
                   .inputs = ListsOf(CooParts("sp_input",
                                              {{"sp_input_indices", kInt64Type, Rank(2)},
                                               {"sp_input_values", kAnyData, Rank(1)},
                                               ShapeInput("sp_input_shapes", kSharedIndexType)})),
                   .outputs = CooOutputs("output", kAnyData),
                   .attrs = {IntAttr("concat_dim", 0)},
                   .infer = InferConcat,
                   .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseSplit,
         Primitive{.name = "SparseSplit",
                   .summary = "A COO tensor, cut into num_split pieces along one dim.",
                   .details = "With D the size of that dim, the first `D mod num_split` pieces are "
                              "one longer than the rest. `num_split` is from 1 to D, and at most "
                              "262,144. Entries keep their order within a piece.",
                   .differences = "A negative `split_dim` counts from the end, as in TensorFlow; "
                                  "MindSpore documents none.",
                   .inputs = Join({ShapeInput("split_dim", kInt64Type, {.max = 1})},
                                  CooInputs("indices", "values", "shape", kAnyData)),
                   .outputs = ListsOf(CooOutputs("y", kAnyData)),
                   .attrs = {IntAttr("num_split", 1)},
                   .infer = InferSplit,
                   .gradient = MovedGradient});

GVAR_DEF(
    PrimitivePtr, kPrimSparseSlice,
    Primitive{
        .name = "SparseSlice",
        .summary = "The entries of a COO tensor inside a window.",
        .details = "The window is clipped to `shape`, and may start past its end. Entries keep "
                   "their order, and their positions count from `start`.",
        .differences = "A negative `start` is refused; TensorFlow shifts the indices.",
        .inputs = Join(CooInputs("indices", "values", "shape", kAnyData),
                       {ShapeInput("start", kInt64Type), ShapeInput("size", kInt64Type)}),
        .outputs = CooOutputs("y", kAnyData),
        .infer = InferSlice,
        .gradient = SliceGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseSliceGrad,
         Primitive{.name = "SparseSliceGrad",
                   .summary = "The gradient of SparseSlice for its values.",
                   .details = "`new_indices + start` must be a subsequence of `indices`; neither "
                              "need be sorted or distinct. Each row is matched to the earliest "
                              "equal one after the previous match, which gets its gradient. "
                              "Unmatched entries get zero.",
                   .inputs = {{"backprop_val_grad", kGradient, Rank(1)},
                              CooIndices("x", "indices"),
                              ShapeInput("start", kInt64Type),
                              CooIndices("y", "new_indices")},
                   .outputs = {{"y_grad", kGradient}},
                   .infer = InferSliceGrad,
                   .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseFillEmptyRows,
         Primitive{
             .name = "SparseFillEmptyRows",
             .summary = "A COO tensor with a default entry in each row that has none.",
             .details = "A row is a value of the first coordinate. The added entries are at "
                        "`(row, 0, ..., 0)`, and `empty_row_indicator` marks their rows. The "
                        "result is ordered by row, and within a row as the input is. "
                        "`reverse_index_map[n]` is the new place of entry n.",
             .differences = "Any rank is accepted, as in TensorFlow; MindSpore documents rank "
                            "2. Rows with another dim of 0 are refused, where TensorFlow "
                            "gives entries that are out of range.",
             .inputs = Join(CooInputs("indices", "values", "dense_shape", kAnyData),
                            {{"default_value", kAnyData, Rank(0)}}),
             .outputs = Join(EntryOutputs("x", "output", kAnyData),
                             {{"empty_row_indicator", {DType::kBool}},
                              {"reverse_index_map", kInt64Type}}),
             .infer = InferFillEmptyRows,
             .gradient = FillEmptyRowsGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseFillEmptyRowsGrad,
         Primitive{
             .name = "SparseFillEmptyRowsGrad",
             .summary = "The gradients of SparseFillEmptyRows for its values and its default.",
             .details = "`y_values` is `grad_values[reverse_index_map]`. `y_default_value` "
                        "sums the elements of `grad_values` that the map does not name; for "
                        "bool it is their logical or.",
             .inputs = {{"reverse_index_map", kInt64Type, Rank(1)},
                        {"grad_values", kGradient, Rank(1)}},
             .outputs = {{"y_values", kGradient}, {"y_default_value", kGradient}},
             .infer =
                 [](InferContext& context) {
                   context.AddOutput(0, context.input(0).shape);
                   context.AddOutput(1, Shape());
                 },
             .gradient = FillEmptyRowsGradGradient});

namespace ops {

CooValue SparseReorder(const CooValue& x, NodeOptions options) {
  const CNode& node =
      AddNode(kPrimSparseReorder, {x.indices, x.values, x.dense_shape}, std::move(options));
  return {node.output(0), node.output(1), x.dense_shape};
}

CooValue SparseReshape(const CooValue& x, ValueLike new_shape, NodeOptions options) {
  const CNode& node =
      AddNode(kPrimSparseReshape, {x.indices, x.dense_shape, new_shape}, std::move(options));
  return {node.output(0), x.values, node.output(1)};
}

CooValue SparseConcat(const std::vector<CooValue>& pieces, int64_t concat_dim,
                      NodeOptions options) {
  return AsCoo(AddNode(kPrimSparseConcat, CooLists(pieces), std::move(options),
                       {{"concat_dim", concat_dim}}));
}

std::vector<CooValue> SparseSplit(const CooValue& x, ValueLike split_dim, int64_t num_split,
                                  NodeOptions options) {
  const CNode& node = AddNode(kPrimSparseSplit, {split_dim, x.indices, x.values, x.dense_shape},
                              std::move(options), {{"num_split", num_split}});
  std::vector<CooValue> pieces(num_split);
  for (size_t k = 0; k < pieces.size(); ++k) {
    pieces[k] = {{&node, 0, k}, {&node, 1, k}, {&node, 2, k}};
  }
  return pieces;
}

CooValue SparseSlice(const CooValue& x, ValueLike start, ValueLike size, NodeOptions options) {
  return AsCoo(AddNode(kPrimSparseSlice, {x.indices, x.values, x.dense_shape, start, size},
                       std::move(options)));
}

Value SparseSliceGrad(ValueLike grad, ValueLike indices, ValueLike start, ValueLike new_indices,
                      NodeOptions options) {
  return Call(kPrimSparseSliceGrad, {grad, indices, start, new_indices}, std::move(options));
}

FilledRows SparseFillEmptyRows(const CooValue& x, ValueLike default_value, NodeOptions options) {
  const CNode& node =
      AddNode(kPrimSparseFillEmptyRows, {x.indices, x.values, x.dense_shape, default_value},
              std::move(options));
  return {{node.output(0), node.output(1), x.dense_shape}, node.output(2), node.output(3)};
}

FilledRowsGrad SparseFillEmptyRowsGrad(ValueLike reverse_index_map, ValueLike grad,
                                       NodeOptions options) {
  const CNode& node =
      AddNode(kPrimSparseFillEmptyRowsGrad, {reverse_index_map, grad}, std::move(options));
  return {node.output(0), node.output(1)};
}

}  // namespace ops
}  // namespace sporadic
