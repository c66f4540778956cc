#include "coo/operand.h"
#include "gradient/entries.h"

// The COO operators that reduce over rows: the matrix products and softmax.

namespace sporadic {
namespace {

constexpr TypeRule kMatmulData{dtypes::kIndex | dtypes::kFloat | dtypes::kComplex, "T"};
constexpr TypeRule kAddmmData{dtypes::kInteger | kFloat32Or64, "T"};
constexpr TypeRule kSspaddmmData{dtypes::kReal - DType::kBFloat16, "T"};
constexpr TypeRule kLogits{dtypes::kFloat - DType::kBFloat16, "T"};

void InferMatmul(InferContext& context) {
  const auto [indices, values, shape, dense] = context.inputs<4>();
  const Shape a = InferCooMatrix(indices, values, shape).shape;
  const int64_t a_inner = context.attr<bool>("adjoint_st") ? 0 : 1;
  const int64_t b_inner = context.attr<bool>("adjoint_dt") ? 1 : 0;
  MergeDims(a[a_inner], "the inner dim of the matrix", dense.dim(b_inner), "that of dense");
  context.AddOutput(0, Shape{a[1 - a_inner], dense.dim(1 - b_inner)});
}

void InferAddmm(InferContext& context) {
  const auto [indices, values, shape, x2, x3, alpha, beta] = context.inputs<7>();
  const Shape a = InferCooMatrix(indices, values, shape).shape;
  ExpectOneElement(alpha);
  ExpectOneElement(beta);
  MergeDims(a[1], "sparse_shape[1]", x2.dim(0), "the rows of x2_dense");
  context.AddOutput(0, Shape{MergeDims(a[0], "sparse_shape[0]", x3.dim(0), "the rows of x3_dense"),
                             MergeAxes(x2, 1, x3, 1)});
}

/// A matrix whose indices are [2, entries].
CooDims InferTransposedCoo(const InferContext& context, size_t first) {
  const Operand& indices = context.input(first);
  const Operand& shape = context.input(first + 2);
  MergeDims(indices.dim(0), "dim 0 of " + indices.name, 2, "the rank of a matrix");
  MergeDims(shape.dim(0), "the length of " + shape.name, 2, "the rank of a matrix");
  return {MergeAxes(indices, 1, context.input(first + 1), 0), 2, WithRank(shape.AsShape(), 2)};
}

/// No ordinary COO value has such a part, so none is taken for these.
template <class Def>
std::vector<Def> WithTransposedIndices(std::vector<Def> parts) {
  parts[0].member.part = "transposed_indices";
  return parts;
}

void InferSspaddmm(InferContext& context) {
  const CooDims x1 = InferTransposedCoo(context, 0);
  const CooDims x2 = InferTransposedCoo(context, 3);
  const Operand& dense = context.input(6);
  for (const Operand* scale : {&context.input(7), &context.input(8)}) {
    ExpectOneElement(*scale);
    if (dtypes::kInteger.contains(dense.dtype) && !dtypes::kInteger.contains(scale->dtype)) {
      Fail("{} is {}; expected an integer for {} values", scale->name, scale->dtype, dense.dtype);
    }
  }
  MergeDims(x2.shape[1], "x2_shape[1]", dense.dim(0), "the rows of x3_dense");
  const Shape shape{MergeDims(x1.shape[0], "x1_shape[0]", x2.shape[0], "x2_shape[0]"),
                    MergeDims(x1.shape[1], "x1_shape[1]", dense.dim(1), "the columns of x3_dense")};
  const int64_t entries = x2.entries == 0 || shape[1] == 0 ? x1.entries : kUnknown;
  context.AddOutput(0, Shape{2, entries});
  context.AddOutput(1, Shape{entries});
  context.AddOutput(2, DimsVector(shape));
}

void InferSoftmax(InferContext& context) {
  const CooDims x = InferCoo(context);
  if (x.rank == 1) Fail("shape has 1 element; softmax needs rank 2 or more");
  context.AddOutput(0, Shape{x.entries});
}

void MatmulGradient(GradientContext& context) {
  const auto [indices, values, shape, dense] = context.inputs<4>();
  const Value g = context.grad();
  const Places stored = CooPlaces(indices);
  const Places places = context.attr<bool>("adjoint_st") ? stored.Transposed() : stored;
  if (context.attr<bool>("adjoint_dt")) {
    const Value turned = MatrixTimes(places.Transposed(), values, DimOf(dense, 1), g);
    context.Add(dense, ops::Transpose(turned, {1, 0}));
    context.Add(values, DotsAt(places, g, ops::Transpose(dense, {1, 0})));
  } else {
    AddTableTerm(context, places, values, dense, g);
    context.Add(values, DotsAt(places, g, dense));
  }
}

/// For `alpha` times the product of a sparse matrix and `dense`.
void AddScaledProductTerms(GradientContext& context, const Places& places, Value values,
                           Value dense, Value alpha, Value g) {
  AddTableTerm(context, places, values * Converted(alpha, g.abstract().dtype), dense, g);
  AddScaledTerms(context, values, alpha, DotsAt(places, g, dense));
}

void AddmmGradient(GradientContext& context) {
  const auto [indices, values, shape, dense, addend, alpha, beta] = context.inputs<7>();
  AddScaledProductTerms(context, CooPlaces(indices), values, dense, alpha, context.grad());
  AddScaledTerms(context, addend, beta, context.grad());
}

void SspaddmmGradient(GradientContext& context) {
  const auto [x1_indices, x1, x1_shape, indices, x2, shape, dense, alpha, beta] =
      context.inputs<9>();
  const Value g = context.grad(1);
  AddScaledTerms(context, x1, beta, Between(g, Int64(g, 0), DimOf(x1, 0)));

  const Places stored = CooPlaces(ops::Transpose(indices, {1, 0}));
  const auto [rows, row_of_entry] = ops::Unique(stored.rows, DType::kInt64);
  const Value for_rows = ops::Reshape(Between(g, DimOf(x1, 0), DimOf(g, 0)),
                                      VectorOf({DimOf(rows, 0), DimOf(dense, 1)}));
  AddScaledProductTerms(context, {row_of_entry, stored.columns}, x2, dense, alpha, for_rows);
}

void SoftmaxGradient(GradientContext& context) {
  const auto [indices, values, shape] = context.inputs<3>();
  // Most lines of the dense shape may be empty.
  const auto [lines, line_of_entry] = ops::Unique(LinesOf(indices, shape), DType::kInt64);
  context.Add(values,
              SoftmaxTerm(context.grad(), context.output(), line_of_entry, DimOf(lines, 0)));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimSparseTensorDenseMatmul,
         Primitive{.name = "SparseTensorDenseMatmul",
                   .summary = "A COO matrix [P, K] times a dense matrix [K, Q].",
                   .details = "`adjoint_st` and `adjoint_dt` first take the conjugate transpose of "
                              "the sparse and of the dense operand. Duplicates add up.",
                   .differences = "Both flags conjugate, as in TensorFlow; MindSpore does not "
                                  "conjugate the sparse side.",
                   .inputs = Join(CooParts("x", {{"indices", kIndexType, Rank(2)},
                                                 {"values", kMatmulData, Rank(1)},
                                                 ShapeInput("sparse_shape", kInt64Type)}),
                                  {{"dense", kMatmulData, Rank(2)}}),
                   .outputs = {{"output", kMatmulData}},
                   .attrs = {Flag("adjoint_st"), Flag("adjoint_dt")},
                   .infer = InferMatmul,
                   .gradient = MatmulGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseAddmm,
         Primitive{.name = "SparseAddmm",
                   .summary = "alpha * (a COO matrix times x2_dense) + beta * x3_dense.",
                   .details = "`x3_dense` has the shape of the result. A scale of 0 is multiplied "
                              "like any other, so it hides no NaN.",
                   .differences = "The scales may be scalars, and the number of rows is checked; "
                                  "MindSpore does neither.",
                   .inputs = Join(CooInputs("indices", "values", "sparse_shape", kAddmmData,
                                            kSharedIndexType),
                                  {{"x2_dense", kAddmmData, Rank(2)},
                                   {"x3_dense", kAddmmData, Rank(2)},
                                   {"alpha", kAddmmData, {.max = 1}},
                                   {"beta", kAddmmData, {.max = 1}}}),
                   .outputs = {{"output", kAddmmData}},
                   .infer = InferAddmm,
                   .gradient = AddmmGradient});

GVAR_DEF(
    PrimitivePtr, kPrimSspaddmm,
    Primitive{
        .name = "Sspaddmm",
        .summary = "beta * x1 + alpha * (x2 times x3_dense), as unmerged COO entries.",
        .details = "All indices here are transposed: `[2, entries]`. First come the entries of "
                   "x1, times `beta`. Then, for each distinct row of x2 in order of first "
                   "appearance, comes that whole row of the scaled product. The scales are "
                   "converted to the values' dtype; for integers they must be integers that "
                   "it holds.",
        .differences = "MindSpore truncates a float `alpha`, and refuses operands without "
                       "entries.",
        .inputs = Join(
            Join(WithTransposedIndices(CooInputs("x1", kSspaddmmData, {dtypes::kIndex, "I1"})),
                 WithTransposedIndices(CooInputs("x2", kSspaddmmData, {dtypes::kIndex, "I2"}))),
            {{"x3_dense", kSspaddmmData, Rank(2)},
             {"alpha", {kSspaddmmData.allowed}, {.max = 1}},
             {"beta", {kSspaddmmData.allowed}, {.max = 1}}}),
        .outputs = WithTransposedIndices(CooOutputs("y", kSspaddmmData)),
        .infer = InferSspaddmm,
        .gradient = SspaddmmGradient});

GVAR_DEF(PrimitivePtr, kPrimSparseSoftmax,
         Primitive{.name = "SparseSoftmax",
                   .summary = "The softmax of a COO tensor's entries along its last dim.",
                   .details = "The rank is 2 or more. Absent entries take no part, and duplicates "
                              "are separate members. A group with NaN, with +inf or with nothing "
                              "but -inf is all NaN.",
                   .differences = "`output[n]` belongs to `indices[n]` in any order; MindSpore and "
                                  "TensorFlow return the values of unsorted input in sorted order.",
                   .inputs = CooInputs("indices", "values", "shape", kLogits),
                   .outputs = {NewValues("x", GroupKind::kCoo, {"output", kLogits})},
                   .infer = InferSoftmax,
                   .gradient = SoftmaxGradient});

namespace ops {

Value SparseTensorDenseMatmul(const CooValue& matrix, ValueLike dense, Adjoints adjoints,
                              NodeOptions options) {
  return Call(kPrimSparseTensorDenseMatmul,
              {matrix.indices, matrix.values, matrix.dense_shape, dense}, std::move(options),
              {{"adjoint_st", adjoints.sparse}, {"adjoint_dt", adjoints.dense}});
}

Value SparseAddmm(const CooValue& matrix, ValueLike dense, ValueLike addend, ValueLike alpha,
                  ValueLike beta, NodeOptions options) {
  return Call(kPrimSparseAddmm,
              {matrix.indices, matrix.values, matrix.dense_shape, dense, addend, alpha, beta},
              std::move(options));
}

TransposedCooValue Sspaddmm(const TransposedCooValue& x1, const TransposedCooValue& x2,
                            ValueLike dense, ValueLike alpha, ValueLike beta, NodeOptions options) {
  const CNode& node = AddNode(kPrimSspaddmm,
                              {x1.indices, x1.values, x1.dense_shape, x2.indices, x2.values,
                               x2.dense_shape, dense, alpha, beta},
                              std::move(options));
  return {node.output(0), node.output(1), node.output(2)};
}

CooValue SparseSoftmax(const CooValue& x, NodeOptions options) {
  return {x.indices,
          Call(kPrimSparseSoftmax, {x.indices, x.values, x.dense_shape}, std::move(options)),
          x.dense_shape};
}

}  // namespace ops
}  // namespace sporadic
