#pragma once

#include <sporadic/literal.h>

namespace sporadic {

SPORADIC_API extern const PrimitivePtr kPrimCSRMV;
SPORADIC_API extern const PrimitivePtr kPrimCSRMM;
SPORADIC_API extern const PrimitivePtr kPrimCSRReduceSum;
SPORADIC_API extern const PrimitivePtr kPrimCSRMul;
SPORADIC_API extern const PrimitivePtr kPrimCSRDiv;
SPORADIC_API extern const PrimitivePtr kPrimCSRGather;
SPORADIC_API extern const PrimitivePtr kPrimCSR2COO;
SPORADIC_API extern const PrimitivePtr kPrimCOO2CSR;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixMul;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixAdd;
SPORADIC_API extern const PrimitivePtr kPrimDenseToCSRSparseMatrix;
SPORADIC_API extern const PrimitivePtr kPrimSparseTensorToCSRSparseMatrix;
SPORADIC_API extern const PrimitivePtr kPrimCSRSparseMatrixToSparseTensor;
SPORADIC_API extern const PrimitivePtr kPrimCSRSparseMatrixToDense;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixNNZ;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixSoftmax;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixMatMul;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixSparseMatMul;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixTranspose;
SPORADIC_API extern const PrimitivePtr kPrimSparseMatrixOrderingAMD;

namespace ops {

// These take one matrix, and ignore its batch pointers. Dims after the second make each entry a
// dense block.

/// `matrix` [R, C] times the column `dense_tensor` [C, 1].
SPORADIC_API Value CSRMV(const CsrValue& matrix, ValueLike dense_tensor, NodeOptions options = {});
/// `matrix` [R, C] times `dense` [C, K].
SPORADIC_API Value CSRMM(const CsrValue& matrix, ValueLike dense, NodeOptions options = {});
/// The sum of each row: [R, 1].
SPORADIC_API Value CSRReduceSum(const CsrValue& matrix, NodeOptions options = {});
/// `matrix` with new values; `dense` is broadcast to its shape.
SPORADIC_API CsrValue CSRMul(const CsrValue& matrix, ValueLike dense, NodeOptions options = {});
SPORADIC_API CsrValue CSRDiv(const CsrValue& matrix, ValueLike dense, NodeOptions options = {});
/// The elements of `dense` at the positions of `pattern`, whose values are unused.
SPORADIC_API Value CSRGather(const CsrValue& pattern, ValueLike dense, NodeOptions options = {});
/// Row pointers as the row of each entry, and back.
SPORADIC_API Value CSR2COO(ValueLike indptr, ValueLike nnz, NodeOptions options = {});
SPORADIC_API Value COO2CSR(ValueLike row_indices, ValueLike height, NodeOptions options = {});

// These take a matrix [R, C], or a batch of them [B, R, C].

/// The elements of `dense` at `indices` [entries, rank].
SPORADIC_API CsrValue DenseToCSRSparseMatrix(ValueLike dense, ValueLike indices,
                                             NodeOptions options = {});
SPORADIC_API CsrValue SparseTensorToCSRSparseMatrix(const CooValue& x, NodeOptions options = {});
SPORADIC_API CooValue CSRSparseMatrixToSparseTensor(const CsrValue& x, NodeOptions options = {});
/// Duplicates add up.
SPORADIC_API Value CSRSparseMatrixToDense(const CsrValue& x, NodeOptions options = {});
/// The number of entries in each matrix.
SPORADIC_API Value SparseMatrixNNZ(const CsrValue& x, NodeOptions options = {});
SPORADIC_API CsrValue SparseMatrixTranspose(const CsrValue& x, bool conjugate = false,
                                            NodeOptions options = {});
/// Entry by entry; `dense` is broadcast to the shape of `x`.
SPORADIC_API CsrValue SparseMatrixMul(const CsrValue& x, ValueLike dense, NodeOptions options = {});
/// `alpha * x1 + beta * x2`.
SPORADIC_API CsrValue SparseMatrixAdd(const CsrValue& x1, const CsrValue& x2, ValueLike alpha,
                                      ValueLike beta, NodeOptions options = {});
/// Of each row, over the stored entries.
SPORADIC_API CsrValue SparseMatrixSoftmax(const CsrValue& x, NodeOptions options = {});

/// How a product uses an operand.
enum class MatrixForm : uint8_t { kPlain, kTransposed, kAdjoint };

struct DenseProduct {
  MatrixForm x1 = MatrixForm::kPlain;
  MatrixForm x2 = MatrixForm::kPlain;
  bool transpose_output = false;
  bool conjugate_output = false;
};
SPORADIC_API Value SparseMatrixMatMul(const CsrValue& x1, ValueLike x2, DenseProduct product = {},
                                      NodeOptions options = {});

struct SparseProduct {
  MatrixForm x1 = MatrixForm::kPlain;
  MatrixForm x2 = MatrixForm::kPlain;
};
SPORADIC_API CsrValue SparseMatrixSparseMatMul(const CsrValue& x1, const CsrValue& x2,
                                               SparseProduct product = {},
                                               NodeOptions options = {});

/// A permutation of each square matrix that reduces the fill of its Cholesky factor.
SPORADIC_API Value SparseMatrixOrderingAMD(const CsrValue& x, NodeOptions options = {});

}  // namespace ops
}  // namespace sporadic
