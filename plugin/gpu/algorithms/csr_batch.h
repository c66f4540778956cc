#pragma once

#include "algorithms/indices.h"

namespace sporadic::gpu {

/// The positions of valid CSR matrices of one shape, stacked: row r of matrix b is row `b * rows +
/// r`.
struct CsrPattern {
  int64_t batch;
  int64_t rows;
  int64_t columns;
  Indices pointers;
  Indices indices;

  __host__ __device__ int64_t entries() const { return indices.size(); }
};

struct CsrBatch {
  CsrPattern pattern;
  Tensor values;
};

/// The five inputs from `first` on, after checking all their pointers and columns.
CsrBatch CheckedBatch(KernelContext& context, size_t first = 0);

/// Gives outputs 1 to 3: the batch pointers, the row pointers and the columns.
void SetPattern(KernelContext& context, CsrPattern x);
/// Gives them from the same inputs.
void PassOnPattern(KernelContext& context);

/// Each entry's offset in a dense operand with these strides.
Ints Offsets(KernelContext& context, CsrPattern x, int64_t matrix_stride, int64_t row_stride,
             int64_t column_stride);

struct Transposition {
  CsrPattern pattern;
  Ints order;  ///< Where each entry was.
};
/// Columns ascend in each row, and duplicates keep their order.
Transposition Transpose(KernelContext& context, CsrPattern x);

}  // namespace sporadic::gpu
