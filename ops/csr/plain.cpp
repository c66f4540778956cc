#include <sporadic/ops/csr.h>

#include "dense/operand.h"
#include "gradient/entries.h"

// The operators on one CSR matrix, whose entries may be dense blocks.

namespace sporadic {
namespace {

constexpr const char* kFloat32Only = "MindSpore has it in float32 alone.";

std::vector<InputDef> MatrixInputs(TypeRule data, RankRange values_rank = {.min = 1}) {
  return CsrParts("x", {{"indptr", kIndexType, Rank(1)},
                        {"indices", kIndexType, Rank(1)},
                        {"values", data, values_rank},
                        ShapeInput("dense_shape", kIndexType)});
}

struct MatrixDims {
  int64_t rows;
  int64_t entries;
  Shape shape;  ///< (rows, columns, block...)

  Shape values_shape() const { return WithTrailingDims({entries}, shape, 2); }
};

MatrixDims InferMatrix(const InferContext& context) {
  const auto [indptr, indices, values, dense_shape] = context.inputs<4>();
  const int64_t entries = MergeAxes(indices, 0, values, 0);
  const int64_t length = dense_shape.dim(0);
  if (length == 0 || length == 1) Fail("dense_shape has length {}; expected 2 or more", length);
  Shape shape = dense_shape.AsShape();
  int64_t rows = RowsOf(indptr);
  if (shape.has_rank()) {
    rows = MergeDims(rows, "the length of indptr less one", shape[0], "dense_shape[0]");
  }
  if (values.shape.has_rank()) {
    MergeDims(length, "the length of dense_shape", values.shape.rank() + 1,
              values.shape.rank() == 1 ? "the rank of a matrix" : "the rank of values plus one");
  }
  shape = MergeShapes(shape, "dense_shape", WithTrailingDims({rows, kUnknown}, values.shape, 1),
                      "the rows, the columns and the trailing dims of values");
  if (shape.has_rank()) shape[0] = rows;
  return {rows, entries, shape};
}

/// `width` is the number of columns that the dense operand must have, or `kUnknown` for any.
void InferProduct(InferContext& context, int64_t width) {
  const MatrixDims matrix = InferMatrix(context);
  const Operand& dense = context.input(4);
  MergeDims(dense.dim(0), "the rows of " + dense.name, matrix.shape[1],
            "the columns of the matrix");
  width = MergeDims(dense.dim(1), "the columns of " + dense.name, width, "those of a vector");
  context.AddOutput(0, Shape{matrix.rows, width});
}

void InferReduceSum(InferContext& context) {
  const MatrixDims matrix = InferMatrix(context);
  if (const Tensor& axis = context.input(4).value; axis.defined() && matrix.shape.has_rank()) {
    if (axis.integer(0) != 1 && axis.integer(0) != 1 - matrix.shape.rank()) {
      Fail("axis = {}; expected 1 or {}, the columns", axis.integer(0), 1 - matrix.shape.rank());
    }
  }
  context.AddOutput(0, WithTrailingDims({matrix.rows, 1}, matrix.shape, 2));
}

void InferGather(InferContext& context) {
  const auto [indptr, indices, dense, dense_shape] = context.inputs<4>();
  const int64_t length = dense_shape.dim(0);
  if (length == 0 || length == 1) Fail("dense_shape has length {}; expected 2 or more", length);
  const Shape stated = dense_shape.AsShape();
  const Shape leading{
      MergeDims(RowsOf(indptr), "the length of indptr less one", dense.dim(0), "the rows of dense"),
      dense.dim(1)};
  Shape shape = WithTrailingDims(leading, dense.shape, 2);
  if (stated.rank() == 2) {
    MergeShapes(stated, "dense_shape", leading, "the first two dims of dense");
  } else {
    shape = MergeShapes(stated, "dense_shape", shape, "the shape of dense");
  }
  context.AddOutput(0, WithTrailingDims({indices.dim(0)}, shape, 2));
}

void CsrProductGradient(GradientContext& context) {
  const auto [indptr, indices, values, dense_shape, dense] = context.inputs<5>();
  const Value g = context.grad();
  context.Add(values, Call(kPrimSDDMM, {indptr, indices, g, dense}, {}));
  AddTableTerm(context, CsrPlaces(indptr, indices), values, dense, g);
}

void CsrReduceSumGradient(GradientContext& context) {
  const auto [indptr, indices, values] = context.inputs<3>();
  const Value rows = CsrPlaces(indptr, indices).rows;
  context.Add(values, ops::Gather(ops::Squeeze(context.grad(), {{1}}), rows));
}

Primitive Product(std::string name, std::string summary, std::string dense_name,
                  void (*infer)(InferContext&)) {
  constexpr TypeRule kData{dtypes::kFloat | dtypes::kComplex | DType::kInt32, "T"};
  return {.name = std::move(name),
          .summary = std::move(summary),
          .details = "Duplicates add up.",
          .differences = kFloat32Only,
          .inputs = Join(MatrixInputs(kData, Rank(1)), {{std::move(dense_name), kData, Rank(2)}}),
          .outputs = {{"output", kData}},
          .infer = infer,
          .gradient = CsrProductGradient};
}

Primitive Elementwise(std::string name, std::string_view verb, std::string_view more_details = "") {
  return {
      .name = std::move(name),
      .summary = fmt::format("The values of a CSR matrix {} the dense elements there.", verb),
      .details = fmt::format("`dense_tensor` is broadcast to `dense_shape`, aligned at the last "
                             "dim. The result is the new `values`.{}",
                             more_details),
      .differences = "MindSpore has it in float32 alone, and broadcasts no trailing dims.",
      .inputs = Join(MatrixInputs(kNumericData), {{"dense_tensor", kNumericData}}),
      .outputs = {NewValues("x", GroupKind::kCsr, {"output", kNumericData})},
      .infer =
          [](InferContext& context) {
            const MatrixDims matrix = InferMatrix(context);
            ExpectBroadcastsTo(context.input(4), matrix.shape, "dense_shape");
            context.AddOutput(0, matrix.values_shape());
          },
      .gradient =
          [](GradientContext& context) {
            AddScalingTerms(context, {.multiply = &kPrimCSRMul, .values = 2, .dense = 4});
          }};
}

Value CallOn(PrimitivePtr primitive, const CsrValue& matrix, ValueLike other, NodeOptions options) {
  return Call(primitive, {matrix.indptr, matrix.indices, matrix.values, matrix.dense_shape, other},
              std::move(options));
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimCSRMV,
         Product("CSRMV", "A CSR matrix [R, C] times a dense column [C, 1].", "dense_tensor",
                 [](InferContext& context) { InferProduct(context, 1); }));

GVAR_DEF(PrimitivePtr, kPrimCSRMM,
         Product("CSRMM", "A CSR matrix [R, C] times a dense matrix [C, K].", "dense",
                 [](InferContext& context) { InferProduct(context, kUnknown); }));

GVAR_DEF(PrimitivePtr, kPrimCSRReduceSum,
         Primitive{
             .name = "CSRReduceSum",
             .summary = "The sum of each row of a CSR matrix, as [R, 1, F...].",
             .details = "`axis` must name the columns: 1, or its negative form.",
             .differences = kFloat32Only,
             .inputs = Join(MatrixInputs(kNumericData), {ShapeInput("axis", kIndexType, Rank(0))}),
             .outputs = {{"output", kNumericData}},
             .infer = InferReduceSum,
             .gradient = CsrReduceSumGradient});

GVAR_DEF(PrimitivePtr, kPrimCSRMul, Elementwise("CSRMul", "times"));
GVAR_DEF(PrimitivePtr, kPrimCSRDiv,
         Elementwise("CSRDiv", "divided by",
                     " Integers round toward zero, and a zero divisor that an entry reads is "
                     "refused. Floats give infinity or NaN."));

GVAR_DEF(PrimitivePtr, kPrimCSRGather,
         Primitive{.name = "CSRGather",
                   .summary = "The elements of a dense tensor at the positions of a CSR matrix.",
                   .details = "`dense_shape` is the shape of `dense`, or its first two dims.",
                   .differences = kFloat32Only,
                   .inputs = Join(CsrParts("x", {{"indptr", kIndexType, Rank(1)},
                                                 {"indices", kIndexType, Rank(1)}}),
                                  {{"dense", {dtypes::kNumeric | DType::kBool, "T"}, {.min = 2}},
                                   PartOf("x", GroupKind::kCsr, "dense_shape",
                                          ShapeInput("dense_shape", kIndexType))}),
                   .outputs = {{"output", {dtypes::kNumeric | DType::kBool, "T"}}},
                   .infer = InferGather,
                   .gradient = MovedGradient});

GVAR_DEF(PrimitivePtr, kPrimCSR2COO,
         Primitive{.name = "CSR2COO",
                   .summary = "The row of each entry, from row pointers.",
                   .details = "`indptr` rises from 0 to `nnz`. `[0, 2, 2, 3]` gives `[0, 0, 2]`.",
                   .inputs = Join(CsrParts("x", {{"indptr", kSharedIndexType, Rank(1)}}),
                                  {ShapeInput("nnz", kIndexType, Rank(0))}),
                   .outputs = {{"output", kSharedIndexType}},
                   .infer = [](InferContext& context) {
                     RowsOf(context.input(0));
                     context.AddOutput(0, Shape{context.input(1).AsSize()});
                   }});

GVAR_DEF(PrimitivePtr, kPrimCOO2CSR,
         Primitive{.name = "COO2CSR",
                   .summary = "Row pointers, from the row of each entry.",
                   .details = "`row_indices` are below `height`, and never decrease.",
                   .inputs = {{"row_indices", kSharedIndexType, Rank(1)},
                              ShapeInput("height", kIndexType, Rank(0))},
                   .outputs = {{"output", kSharedIndexType}},
                   .infer = [](InferContext& context) {
                     const int64_t height = context.input(1).AsSize();
                     context.AddOutput(0, Shape{AddDims(height, 1, "the number of pointers")});
                   }});

namespace ops {

Value CSRMV(const CsrValue& matrix, ValueLike dense_tensor, NodeOptions options) {
  return CallOn(kPrimCSRMV, matrix, dense_tensor, std::move(options));
}

Value CSRMM(const CsrValue& matrix, ValueLike dense, NodeOptions options) {
  return CallOn(kPrimCSRMM, matrix, dense, std::move(options));
}

Value CSRReduceSum(const CsrValue& matrix, NodeOptions options) {
  const Value axis = matrix.indptr.graph().Constant("", Tensor::Scalar(1));
  return CallOn(kPrimCSRReduceSum, matrix, axis, std::move(options));
}

CsrValue CSRMul(const CsrValue& matrix, ValueLike dense, NodeOptions options) {
  CsrValue product = matrix;
  product.values = CallOn(kPrimCSRMul, matrix, dense, std::move(options));
  return product;
}

CsrValue CSRDiv(const CsrValue& matrix, ValueLike dense, NodeOptions options) {
  CsrValue quotient = matrix;
  quotient.values = CallOn(kPrimCSRDiv, matrix, dense, std::move(options));
  return quotient;
}

Value CSRGather(const CsrValue& pattern, ValueLike dense, NodeOptions options) {
  return Call(kPrimCSRGather, {pattern.indptr, pattern.indices, dense, pattern.dense_shape},
              std::move(options));
}

Value CSR2COO(ValueLike indptr, ValueLike nnz, NodeOptions options) {
  return Call(kPrimCSR2COO, {indptr, nnz}, std::move(options));
}

Value COO2CSR(ValueLike row_indices, ValueLike height, NodeOptions options) {
  return Call(kPrimCOO2CSR, {row_indices, height}, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
