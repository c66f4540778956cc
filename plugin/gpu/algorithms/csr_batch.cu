#include "algorithms/csr_batch.h"

#include <sporadic/internal/divider.h>

#include "unified/arithmetic.h"

namespace sporadic::gpu {

BatchCells::BatchCells(KernelContext& context, int64_t batch, int64_t height, int64_t entries)
    : matrices(context.AllocateOutput(1, {batch + 1})),
      pointers(context.AllocateOutput(2)),
      columns(context.AllocateOutput(3, {entries})),
      rows(height) {
  if (entries > INT32_MAX && context.output_dtype(1) == DType::kInt32)
    Refuse(TooWideMessage(context.node().primitive->outputs[1].name), entries);
}

Pointers StackPointers(KernelContext& context, const Indices& own, Pointers matrices,
                       int64_t rows) {
  const int64_t batch = matrices.size() - 1;
  Check(
      context, batch, [=] __device__(int64_t b) { return own[b * (rows + 1)] != 0; },
      MatrixStartMessage(own.name()),
      [=] __device__(int64_t b, Numbers numbers) {
        numbers(b * (rows + 1), own[b * (rows + 1)], b);
      });
  Check(
      context, own.size(),
      [=] __device__(int64_t i) { return i % (rows + 1) != 0 && own[i] < own[i - 1]; },
      DecreaseMessage(own.name()),
      [=] __device__(int64_t i, Numbers numbers) { numbers(i, own[i], i - 1, own[i - 1]); });
  Check(
      context, batch,
      [=] __device__(int64_t b) {
        return own[b * (rows + 1) + rows] != matrices[b + 1] - matrices[b];
      },
      MatrixEndMessage(own.name()),
      [=] __device__(int64_t b, Numbers numbers) {
        const int64_t last = b * (rows + 1) + rows;
        numbers(last, own[last], matrices[b + 1] - matrices[b], b);
      });
  return Tabulate(context, batch * rows + 1, [=] __device__(int64_t row) {
    return row == batch * rows ? matrices[batch] : matrices[row / rows] + own[row + row / rows];
  });
}

Span<int64_t> Offsets(KernelContext& context, const CsrBatch& x, int64_t matrix_stride,
                      int64_t row_stride, int64_t column_stride) {
  const CsrPattern at(x);
  const bool needs_rows = x.batch > 1 || row_stride != 0;
  const Divider by_matrix(std::max<int64_t>(at.rows, 1));
  return Tabulate(context, x.entries(), [=] __device__(int64_t k) {
    const auto [matrix, row] = by_matrix(needs_rows ? RowOf(at.pointers, k) : 0);
    return static_cast<int64_t>(matrix) * matrix_stride + row * row_stride +
           at.indices[k] * column_stride;
  });
}

Pointers Transpose(KernelContext& context, const CsrBatch& x, Tensor& col_indices, Tensor& values) {
  const int64_t new_rows = Shape{x.batch, x.columns}.size();
  const Groups groups = GroupByKey(context, Offsets(context, x, x.columns, 0, 1), new_rows);
  const Ints rows = Offsets(context, x, 0, 1, 0);
  WriteIndices(context, kTransposedColumns, col_indices,
               [=] __device__(int64_t k) { return rows[groups.order[k]]; });
  Permute(context, x.values, groups.order, values);
  return groups.pointers;
}

}  // namespace sporadic::gpu
