#include "coo/operand.h"
#include "csr/operand.h"
#include "gradient/rule.h"

// The operators on batches of CSR matrices that convert, move or look at their positions.

namespace sporadic {
namespace {

constexpr TypeRule kGathered{(dtypes::kNumeric | DType::kBool) - DType::kBFloat16, "T"};
constexpr TypeRule kExported{kField | DType::kFloat16, "T"};
constexpr TypeRule kTransposed{dtypes::kNumeric - DType::kBFloat16, "T"};
constexpr TypeRule kCounted{kExported.allowed | DType::kBool | dtypes::kSigned | DType::kUInt8 |
                            DType::kUInt16};
constexpr TypeRule kShapeType = kFirstIndices[0];
constexpr TypeRule kColumnType = kFirstIndices[3];

void InferFromDense(InferContext& context) {
  const auto [dense, indices] = context.inputs<2>();
  const int64_t rank =
      MergeDims(indices.dim(1), "dim 1 of indices", dense.shape.rank(), "the rank of dense_input");
  AddBatch(context, BatchDims::Of(WithRank(dense.shape, rank), "indices", indices.dim(0)), 1);
}

void InferToSparseTensor(InferContext& context) {
  const BatchDims x = InferBatch(context);
  AddEntries(context, x.entries, x.rank);
  context.AddOutput(2, DimsVector(x.shape(), context.input(0).dtype));
}

void InferOrdering(InferContext& context) {
  const BatchDims x = InferBatch(context);
  const int64_t size = MergeDims(x.rows, "the rows of x", x.columns, "its columns");
  context.AddOutput(0, x.rank == kUnknown ? Shape::Unknown()
                       : x.rank == 2      ? Shape{size}
                                          : Shape{x.batch, size});
}

void BatchToDenseGradient(GradientContext& context) {
  const CsrValue x = BatchAt(context.node(), 0);
  context.Add(x.values,
              ops::GatherNd(context.grad(), ops::CSRSparseMatrixToSparseTensor(x).indices));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimDenseToCSRSparseMatrix,
         Primitive{
             .name = "DenseToCSRSparseMatrix",
             .summary = "The listed elements of a dense matrix, or a batch of them, as CSR.",
             .details = "Each row of `indices` gives one entry, zero or not. They are ordered "
                        "as by `SparseTensorToCSRSparseMatrix`.",
             .inputs = {{"dense_input", kGathered, {.min = 2, .max = 3}},
                        CooIndices("x", "indices", kSharedIndexType)},
             .outputs = BatchOutputs(Prefixed("y"), kGathered,
                                     {kSharedIndexType, kSharedIndexType, kSharedIndexType,
                                      kSharedIndexType}),
             .infer = InferFromDense,
             .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseTensorToCSRSparseMatrix,
         Primitive{.name = "SparseTensorToCSRSparseMatrix",
                   .summary = "A COO tensor of rank 2 or 3 as CSR.",
                   .details = "Entries are sorted by matrix and row, and keep their order within a "
                              "row. Duplicates stay apart.",
                   .differences = "MindSpore and TensorFlow move entries that are out of order to "
                                  "other rows.",
                   .inputs = CooParts("x", {{"x_indices", kSharedIndexType, Rank(2)},
                                            {"x_values", kFieldData, Rank(1)},
                                            ShapeInput("x_dense_shape", kShapeType)}),
                   .outputs = BatchOutputs(Prefixed("y"), kFieldData,
                                           {kShapeType, kSharedIndexType, kSharedIndexType,
                                            kSharedIndexType}),
                   .infer =
                       [](InferContext& context) {
                         const CooDims x = InferCoo(context);
                         AddBatch(context, BatchDims::Of(x.shape, "x_dense_shape", x.entries), 2);
                       },
                   .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimCSRSparseMatrixToSparseTensor,
         Primitive{.name = "CSRSparseMatrixToSparseTensor",
                   .summary = "A CSR matrix, or a batch of them, as COO.",
                   .details = "Entries keep their order; nothing is sorted or merged.",
                   .inputs = BatchInputs(Prefixed("x"), kExported,
                                         {kShapeType, kIndexType, kIndexType, kColumnType}),
                   .outputs = CooParts<OutputDef>("y", {{"indices", kColumnType},
                                                        {"values", kExported},
                                                        ShapeOutput("dense_shape", kShapeType)}),
                   .infer = InferToSparseTensor,
                   .gradient = [](GradientContext& context) {
                     context.Add(context.input(4), context.grad(1));
                   }});

GVAR_DEF(PrimitivePtr, kPrimCSRSparseMatrixToDense,
         Primitive{
             .name = "CSRSparseMatrixToDense",
             .summary = "A CSR matrix, or a batch of them, as a dense tensor.",
             .details = "Duplicates add up, as in SciPy and in the products.",
             .differences = "On the CPU, MindSpore and TensorFlow keep the last duplicate.",
             .inputs = BatchInputs(Prefixed("x"), kExported),
             .outputs = {{"y", kExported}},
             .infer =
                 [](InferContext& context) { context.AddOutput(0, InferBatch(context).shape()); },
             .gradient = BatchToDenseGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseMatrixNNZ,
         Primitive{.name = "SparseMatrixNNZ",
                   .summary = "The number of entries in each CSR matrix of a batch.",
                   .details = "Stored zeros and duplicates count.",
                   .differences = "A single matrix gives shape `[1]`, as in MindSpore; TensorFlow "
                                  "gives a scalar.",
                   .inputs = BatchInputs(Prefixed("x"), kCounted),
                   .outputs = {{"y", {DType::kInt32}}},
                   .infer = [](InferContext& context) {
                     context.AddOutput(0, Shape{InferBatch(context).batch});
                   }});

GVAR_DEF(PrimitivePtr, kPrimSparseMatrixTranspose,
         Primitive{
             .name = "SparseMatrixTranspose",
             .summary = "The transpose of each CSR matrix of a batch.",
             .details = "Columns ascend in each row of the result. Duplicates stay apart, in "
                        "input order. `conjugate` also conjugates complex values.",
             .inputs = BatchInputs(Prefixed("x"), kTransposed, kFirstIndices),
             .outputs = BatchOutputs(Prefixed("y"), kTransposed),
             .attrs = {Flag("conjugate")},
             .infer =
                 [](InferContext& context) { AddBatch(context, InferBatch(context).Transposed()); },
             .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseMatrixOrderingAMD,
         Primitive{
             .name = "SparseMatrixOrderingAMD",
             .summary = "A fill-reducing permutation of each square CSR matrix of a batch.",
             .details = "The approximate minimum degree ordering of the pattern of `A + A^T`, "
                        "by SuiteSparse AMD. `y[i]` is the index that is eliminated i-th. "
                        "Values, duplicates and the diagonal make no difference.",
             .differences = "MindSpore and TensorFlow read only the lower triangle, and give "
                            "other permutations of about the same fill.",
             .inputs = BatchInputs(Prefixed("x"), kFieldData),
             .outputs = {{"y", {DType::kInt32}}},
             .infer = InferOrdering});

namespace ops {

CsrValue DenseToCSRSparseMatrix(ValueLike dense, ValueLike indices, NodeOptions options) {
  return AsCsr(AddNode(kPrimDenseToCSRSparseMatrix, {dense, indices}, std::move(options)));
}

CsrValue SparseTensorToCSRSparseMatrix(const CooValue& x, NodeOptions options) {
  return AsCsr(AddNode(kPrimSparseTensorToCSRSparseMatrix, {x.indices, x.values, x.dense_shape},
                       std::move(options)));
}

CooValue CSRSparseMatrixToSparseTensor(const CsrValue& x, NodeOptions options) {
  return AsCoo(AddNode(kPrimCSRSparseMatrixToSparseTensor, BatchArguments(x), std::move(options)));
}

Value CSRSparseMatrixToDense(const CsrValue& x, NodeOptions options) {
  return Call(kPrimCSRSparseMatrixToDense, BatchArguments(x), std::move(options));
}

Value SparseMatrixNNZ(const CsrValue& x, NodeOptions options) {
  return Call(kPrimSparseMatrixNNZ, BatchArguments(x), std::move(options));
}

CsrValue SparseMatrixTranspose(const CsrValue& x, bool conjugate, NodeOptions options) {
  return AsCsr(AddNode(kPrimSparseMatrixTranspose, BatchArguments(x), std::move(options),
                       {{"conjugate", conjugate}}));
}

Value SparseMatrixOrderingAMD(const CsrValue& x, NodeOptions options) {
  return Call(kPrimSparseMatrixOrderingAMD, BatchArguments(x), std::move(options));
}

}  // namespace ops
}  // namespace sporadic
