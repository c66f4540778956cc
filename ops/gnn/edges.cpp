#include "csr/operand.h"
#include "dense/operand.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

void InferEdges(InferContext& context) {
  const auto [edges, shape] = context.inputs<2>();
  MergeDims(edges.dim(0), "dim 0 of edges", 2, "a source and a target");
  int64_t entries = edges.dim(1);
  if (context.has_input(2)) entries = MergeAxes(edges, 1, context.input(2), 0);
  Shape dims = Shape::Unknown(2);
  if (shape.shape.rank() == 0) dims[0] = dims[1] = shape.AsSize();
  if (shape.shape.rank() == 1)
    dims = MergeShapes(shape.AsShape(), "shape", dims, "that of a matrix");
  if (context.attr<bool>("self_loops")) {
    dims[0] = dims[1] = MergeDims(dims[0], "for self_loops, shape[0]", dims[1], "shape[1]");
    entries = kUnknown;
  }
  context.AddOutput(0, DimsVector(dims));
  context.AddOutput(1, Shape{2});
  context.AddOutput(2, Shape{AddDims(dims[0], 1, "the number of pointers for shape")});
  context.AddOutput(3, Shape{entries});
  context.AddOutput(4, {.dtype = context.has_input(2) ? context.input(2).dtype : DType::kFloat32,
                        .shape = {entries}});
}

void EdgesGradient(GradientContext& context) {
  const Value weights = context.input(2);
  // Edges are numbered from 2, as a new loop has the weight 1.
  const Value numbers = Reapply(context.node(), {{2, PositionsIn(weights) + 2}}).output(4);
  context.Add(weights, SumAtPositions(context.grad(4), numbers - 2, weights));
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimEdgesToCSR,
    Primitive{
        .name = "EdgesToCSR",
        .summary = "A CSR matrix from a list of edges.",
        .details =
            "`edges` is [2, E]: the rows and then the columns or, with `transpose`, the reverse. "
            "`shape` is the number of nodes, or the result's rows and columns. Without `weights` "
            "the values are float32 ones. A row has its edges in their given order, repeats "
            "included. With `self_loops`, it ends in a loop of weight 1 if it has none.",
        .differences =
            "For PyTorch Geometric's `edge_index`, set `transpose`: a product then sends "
            "messages from `edge_index[0]` to `edge_index[1]`.",
        .inputs = {{"edges", kIndexType, Rank(2)},
                   ShapeInput("shape", kIndexType, {.max = 1}),
                   Optional({"weights", kRealData, Rank(1)})},
        .outputs = BatchOutputs({"y",
                                 {"dense_shape", "batch_pointers", "indptr", "indices", "values"}},
                                kRealData, {kInt64Type, kInt64Type, kInt64Type, kInt64Type}),
        .attrs = {Flag("transpose"), Flag("self_loops")},
        .infer = InferEdges,
        .gradient = EdgesGradient});

CsrValue ops::EdgesToCSR(ValueLike edges, ValueLike shape, EdgeList how, NodeOptions options) {
  return AsCsr(AddNode(kPrimEdgesToCSR, {edges, shape, how.weights}, std::move(options),
                       {{"transpose", how.transpose}, {"self_loops", how.self_loops}}));
}

}  // namespace sporadic
