#include <sporadic/internal/message.h>
#include <sporadic/ops/csr.h>

#include "definition.h"

namespace sporadic {
namespace {

struct MatrixDims {
  int64_t rows;
  int64_t columns;
};

/// Checks the shapes of a plain CSR matrix without trailing dims.
MatrixDims InferMatrix(const Operand& indptr, const Operand& indices, const Operand& values,
                       const Operand& dense_shape) {
  MergeDims(indices.dim(0), "the length of indices", values.dim(0), "that of values");
  MergeDims(dense_shape.dim(0), "the length of dense_shape", 2, "the rank of a matrix");
  Shape shape = dense_shape.AsShape();
  if (!shape.has_rank()) shape = Shape::Unknown(2);
  if (indptr.dim(0) == 0) Fail("indptr is empty; it needs one element more than there are rows");
  const int64_t rows = indptr.dim(0) == kUnknown ? kUnknown : indptr.dim(0) - 1;
  return {.rows = MergeDims(rows, "the length of indptr less one", shape[0], "dense_shape[0]"),
          .columns = shape[1]};
}

/// `width` is the number of columns that the dense operand must have, or `kUnknown` for any.
void InferProduct(InferContext& context, int64_t width) {
  const auto [indptr, indices, values, dense_shape, dense] = context.inputs<5>();
  const MatrixDims matrix = InferMatrix(indptr, indices, values, dense_shape);
  MergeDims(dense.dim(0), "the rows of " + dense.name, matrix.columns, "the columns of the matrix");
  width = MergeDims(dense.dim(1), "the columns of " + dense.name, width, "those of a vector");
  context.AddOutput(0, Shape{matrix.rows, width});
}

Primitive Product(std::string name, std::string summary, std::string dense_name,
                  void (*infer)(InferContext&)) {
  constexpr TypeRule kData{dtypes::kFloat | dtypes::kComplex | DType::kInt32, "T"};
  return {
      .name = std::move(name),
      .summary = std::move(summary),
      .inputs = {{"indptr", kIndexType, Rank(1)},
                 {"indices", kIndexType, Rank(1)},
                 {"values", kData, Rank(1)},
                 {.name = "dense_shape", .type = kIndexType, .rank = Rank(1), .shape_like = true},
                 {std::move(dense_name), kData, Rank(2)}},
      .outputs = {{"output", kData}},
      .infer = infer};
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimCSRMV,
         Product("CSRMV", "A CSR matrix [R, C] times a dense column [C, 1].", "dense_tensor",
                 [](InferContext& context) { InferProduct(context, 1); }));

GVAR_DEF(PrimitivePtr, kPrimCSRMM,
         Product("CSRMM", "A CSR matrix [R, C] times a dense matrix [C, K].", "dense",
                 [](InferContext& context) { InferProduct(context, kUnknown); }));

namespace ops {

Value CSRMV(const CsrValue& matrix, Value dense_tensor, NodeOptions options) {
  return Call(kPrimCSRMV,
              {matrix.indptr, matrix.indices, matrix.values, matrix.dense_shape, dense_tensor},
              std::move(options));
}

Value CSRMM(const CsrValue& matrix, Value dense, NodeOptions options) {
  return Call(kPrimCSRMM, {matrix.indptr, matrix.indices, matrix.values, matrix.dense_shape, dense},
              std::move(options));
}

}  // namespace ops
}  // namespace sporadic
