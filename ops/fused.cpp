#include <sporadic/internal/fused.h>
#include <sporadic/ops/coo.h>
#include <sporadic/ops/csr.h>
#include <sporadic/ops/reduce.h>

#include "coo/operand.h"
#include "dense/operand.h"

namespace sporadic {
namespace {

constexpr TypeRule kChainData{kChainDTypes, "T"};

Primitive WithChain(Primitive start) {
  start.name = "Fused" + start.name;
  start.gradient = nullptr;
  start.inputs.push_back({.name = "operands", .type = kChainData, .list = true});
  start.attrs.push_back({"steps", AttrType::kStrings});
  start.attrs.push_back({"positions", AttrType::kInts});
  return start;
}

void InferChain(InferContext& context) {
  Shape shape = context.input(0).shape;
  for (const Operand& operand : context.list(1)) {
    shape = BroadcastShapes(shape, "the result so far", operand.shape, operand.name);
  }
  context.AddOutput(0, std::move(shape));
}

const Primitive& FusedElementwise() {
  static const Primitive definition = WithChain({.name = "Elementwise",
                                                 .summary = "A chain of elementwise operators.",
                                                 .inputs = {{"x", kChainData}},
                                                 .outputs = {{"y", kChainData}},
                                                 .infer = InferChain});
  return definition;
}

template <const PrimitivePtr& kProduct>
const Primitive& FusedProduct() {
  static const Primitive definition = WithChain(*kProduct);
  return definition;
}

/// The dims of the matrix that a vector holds.
Shape MatrixIn(const Operand& dense_shape) {
  MergeDims(dense_shape.dim(0), "the length of dense_shape", 2, "the rank of a matrix");
  const Shape shape = dense_shape.AsShape();
  return shape.has_rank() ? shape : Shape::Unknown(2);
}

void InferSafeLookup(InferContext& context) {
  const auto [params, indices, ids, dense_shape] = context.inputs<4>();
  MergeDims(indices.dim(1), "dim 1 of indices", 2, "the rank of a matrix");
  MergeAxes(indices, 0, ids, 0);
  for (const Operand& weights : context.list(4)) MergeAxes(weights, 0, ids, 0);
  context.AddOutput(0, Shape{MatrixIn(dense_shape)[0], params.dim(1)});
}

const Primitive& FusedEmbeddingLookup() {
  static const Primitive definition{
      .name = "FusedEmbeddingLookup",
      .summary = "An embedding lookup that passes over negative ids.",
      .inputs = {{"params", kFloatData, Rank(2)},
                 {"indices", kInt64Type, Rank(2)},
                 {"ids", kIndexType, Rank(1)},
                 ShapeInput("dense_shape", kInt64Type),
                 {.name = "weights", .type = kFloatData, .rank = Rank(1), .list = true}},
      .outputs = {{"output", kFloatData}},
      .attrs = {{"combiner", AttrType::kString},
                {.name = "default_id", .type = AttrType::kInt, .optional = true}},
      .infer = InferSafeLookup};
  return definition;
}

/// Checks the three matrices from the input `first` on, against the pattern's dims.
void AddAttention(InferContext& context, size_t first, const Shape& pattern) {
  const Operand& dense = context.input(first + 2);
  MergeAxes(context.input(first), 1, context.input(first + 1), 1);
  MergeDims(dense.dim(0), "the rows of dense", pattern[1], "the columns of the matrix");
  context.AddOutput(0, Shape{pattern[0], dense.dim(1)});
}

void InferCooAttention(InferContext& context) {
  MergeDims(context.input(0).dim(1), "dim 1 of indices", 2, "the rank of a matrix");
  AddAttention(context, 2, MatrixIn(context.input(1)));
}

void InferCsrAttention(InferContext& context) {
  const auto [indptr, indices, dense_shape, batch_pointers, a] = context.inputs<5>();
  Shape pattern = MatrixIn(dense_shape);
  MergeDims(RowsOf(batch_pointers), "the number of matrices", 1, "one");
  pattern[0] = MergeDims(RowsOf(indptr), "the rows of indptr", pattern[0], "dense_shape[0]");
  pattern[0] = MergeDims(pattern[0], "the rows of the matrix", a.dim(0), "those of a");
  AddAttention(context, 4, pattern);
}

Primitive Attention(std::string name, std::vector<InputDef> pattern, void (*infer)(InferContext&)) {
  return WithChain({.name = std::move(name),
                    .summary = "Attention along the entries of a sparse matrix.",
                    .inputs = Join(std::move(pattern), {{"a", kChainData, Rank(2)},
                                                        {"b", kChainData, Rank(2)},
                                                        {"dense", kChainData, Rank(2)}}),
                    .outputs = {{"output", kChainData}},
                    .infer = infer});
}

const Primitive& FusedSparseAttention() {
  static const Primitive definition = Attention(
      "SparseAttention", {{"indices", kIndexType, Rank(2)}, ShapeInput("dense_shape", kIndexType)},
      InferCooAttention);
  return definition;
}

const Primitive& FusedCSRAttention() {
  static const Primitive definition = Attention("CSRAttention",
                                                {{"indptr", kIndexType, Rank(1)},
                                                 {"indices", kIndexType, Rank(1)},
                                                 ShapeInput("dense_shape", kIndexType),
                                                 {"batch_pointers", kIndexType, Rank(1)}},
                                                InferCsrAttention);
  return definition;
}

}  // namespace

constinit const PrimitivePtr kPrimFusedElementwise(FusedElementwise);
constinit const PrimitivePtr kPrimFusedMatMul(FusedProduct<kPrimMatMul>);
constinit const PrimitivePtr kPrimFusedCSRMM(FusedProduct<kPrimCSRMM>);
constinit const PrimitivePtr kPrimFusedSparseTensorDenseMatmul(
    FusedProduct<kPrimSparseTensorDenseMatmul>);
constinit const PrimitivePtr kPrimFusedEmbeddingLookup(FusedEmbeddingLookup);
constinit const PrimitivePtr kPrimFusedSparseAttention(FusedSparseAttention);
constinit const PrimitivePtr kPrimFusedCSRAttention(FusedCSRAttention);

}  // namespace sporadic
