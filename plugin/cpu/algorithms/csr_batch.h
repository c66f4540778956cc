#pragma once

#include <sporadic/kernel.h>

#include "algorithms/indices.h"
#include "algorithms/rows.h"

namespace sporadic::cpu {

/// Valid CSR matrices of one shape, stacked: row r of matrix b is row `b * rows + r`.
struct CsrBatch {
  int64_t batch;
  int64_t rows;
  int64_t columns;
  Pointers pointers;
  Tensor col_indices;
  Tensor values;

  int64_t entries() const { return pointers.back(); }
  Indices indices() const { return {"the columns", col_indices}; }
};

/// The five inputs from `first` on, after checking all their pointers and columns.
CsrBatch CheckedBatch(KernelContext& context, size_t first = 0);
/// For a kernel that checks the columns with `AreCanonicalRows`, just before it reads them.
CsrBatch BatchWithUncheckedColumns(KernelContext& context, size_t first);
/// Whether the columns of one task's rows are inside the matrix, and ascend in each row.
bool AreCanonicalRows(const CsrBatch& x, int64_t first_row, int64_t count);

/// Gives outputs 1 and 2, the batch pointers and the row pointers, for stacked `pointers`.
void SetBatchPointers(KernelContext& context, int64_t batch, int64_t rows, Pointers pointers);
/// Gives outputs 1 to 3 from the same inputs.
void PassOnPositions(KernelContext& context);

/// Each entry's offset in a dense operand with these strides.
std::span<int64_t> Offsets(KernelContext& context, const CsrBatch& x, int64_t matrix_stride,
                           int64_t row_stride, int64_t column_stride);

/// Fills the columns and values of each matrix's transpose, and returns its pointers. Columns
/// ascend in each row, and duplicates keep their order.
Pointers Transpose(KernelContext& context, const CsrBatch& x, bool conjugate, Tensor& col_indices,
                   Tensor& values);

/// How a product uses an operand.
struct OperandForm {
  OperandForm() = default;
  /// From the attributes transpose_NAME and adjoint_NAME.
  OperandForm(const InitContext& context, const std::string& name);

  bool conjugate = false;
  bool transpose = false;
};

/// These results are in scratch memory, unless they are `x` itself.
CsrBatch InForm(KernelContext& context, const CsrBatch& x, OperandForm form);
/// With columns ascending in each row, and duplicates summed.
CsrBatch Canonical(KernelContext& context, const CsrBatch& x);

}  // namespace sporadic::cpu
