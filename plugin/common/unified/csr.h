#pragma once

#include <string_view>
#include <utility>

#include "unified/indices.h"

namespace sporadic::SPORADIC_DEVICE {

/// Valid CSR matrices of one shape, stacked: row r of matrix b is row `b * rows + r`.
struct CsrBatch {
  int64_t batch;
  int64_t rows;
  int64_t columns;
  Pointers pointers;
  Tensor col_indices;
  Tensor values;

  int64_t entries() const { return col_indices.size(); }
  Indices indices() const { return {"the columns", col_indices}; }
};

/// The five inputs from `first` on, after checking all their pointers and columns.
CsrBatch CheckedBatch(KernelContext& context, size_t first = 0);
/// The same for the first ten inputs.
std::pair<CsrBatch, CsrBatch> CheckedBatches(KernelContext& context);
/// For a kernel that checks the columns itself, just before it reads them.
CsrBatch BatchWithUncheckedColumns(KernelContext& context, size_t first);
/// Checks row pointers that restart in each matrix, and makes them count from the first. Per
/// device.
Pointers StackPointers(KernelContext& context, const Indices& own, Pointers matrices, int64_t rows);

/// Gives outputs 1 and 2, the batch pointers and the row pointers, for stacked `pointers`.
void SetBatchPointers(KernelContext& context, int64_t batch, int64_t rows, Pointers pointers);

/// Each entry's offset in a dense operand with these strides. Per device.
Span<int64_t> Offsets(KernelContext& context, const CsrBatch& x, int64_t matrix_stride,
                      int64_t row_stride, int64_t column_stride);

inline constexpr std::string_view kTransposedColumns = "the columns of the transpose";

/// Fills the columns and values of each matrix's transpose, and returns its pointers. Columns
/// ascend in each row, and duplicates keep their order. Per device.
Pointers Transpose(KernelContext& context, const CsrBatch& x, Tensor& col_indices, Tensor& values);

/// Gives the outputs of `SparseMatrixSparseMatMul`. A batch of one is broadcast. Per device.
void MultiplyBatches(KernelContext& context, const CsrBatch& x1, const CsrBatch& x2);

}  // namespace sporadic::SPORADIC_DEVICE
