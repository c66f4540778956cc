#include "algorithms/csr_batch.h"

#include "algorithms/coordinates.h"

namespace sporadic::gpu {
namespace {

/// Checks row pointers that restart in each matrix, and makes them count from the first.
Ints Stack(KernelContext& context, const std::string& name, Indices own, Indices matrices,
           int64_t rows) {
  const int64_t batch = matrices.size() - 1;
  Check(
      context, batch, [=] __device__(int64_t b) { return own[b * (rows + 1)] != 0; },
      name + "[{}] = {}; expected 0, as matrix {} starts there",
      [=] __device__(int64_t b, Numbers numbers) {
        numbers(b * (rows + 1), own[b * (rows + 1)], b);
      });
  Check(
      context, own.size(),
      [=] __device__(int64_t i) { return i % (rows + 1) != 0 && own[i] < own[i - 1]; },
      DecreaseMessage(name),
      [=] __device__(int64_t i, Numbers numbers) { numbers(i, own[i], i - 1, own[i - 1]); });
  Check(
      context, batch,
      [=] __device__(int64_t b) {
        return own[b * (rows + 1) + rows] != matrices[b + 1] - matrices[b];
      },
      name + "[{}] = {}; expected {}, the number of entries in matrix {}",
      [=] __device__(int64_t b, Numbers numbers) {
        const int64_t last = b * (rows + 1) + rows;
        numbers(last, own[last], matrices[b + 1] - matrices[b], b);
      });
  return Tabulate(context, batch * rows + 1, [=] __device__(int64_t row) {
    return row == batch * rows ? matrices[batch] : matrices[row / rows] + own[row + row / rows];
  });
}

}  // namespace

CsrBatch CheckedBatch(KernelContext& context, size_t first) {
  const Shape dims = DimsIn(context.input(first));
  const Indices matrices = context.input(first + 1);
  CsrPattern x{matrices.size() - 1, dims[dims.rank() - 2], dims[dims.rank() - 1],
               context.input(first + 2), context.input(first + 3)};
  CheckPointers(context, InputName(context, first + 1), matrices, x.entries());
  if (x.batch == 1) {
    CheckPointers(context, InputName(context, first + 2), x.pointers, x.entries());
  } else {
    x.pointers = Stack(context, InputName(context, first + 2), x.pointers, matrices, x.rows);
  }
  CheckInRange(context, InputName(context, first + 3), x.indices,
               {x.columns, "the columns of the matrix"});
  return {x, context.input(first + 4)};
}

void SetPattern(KernelContext& context, CsrPattern x) {
  SetIndices(context, 1, {x.batch + 1},
             [=] __device__(int64_t b) { return x.pointers[b * x.rows]; });
  SetIndices(context, 2, context.output_shape(2), [=] __device__(int64_t i) {
    const int64_t b = i / (x.rows + 1);
    return x.pointers[i - b] - x.pointers[b * x.rows];
  });
  SetIndices(context, 3, {x.entries()}, [=] __device__(int64_t k) { return x.indices[k]; });
}

void PassOnPattern(KernelContext& context) {
  for (size_t part = 1; part <= 3; ++part) context.SetOutput(part, context.input(part));
}

Ints Offsets(KernelContext& context, CsrPattern x, int64_t matrix_stride, int64_t row_stride,
             int64_t column_stride) {
  return Tabulate(context, x.entries(), [=] __device__(int64_t k) {
    const int64_t row = RowOf(x.pointers, k);
    return row / x.rows * matrix_stride + row % x.rows * row_stride + x.indices[k] * column_stride;
  });
}

Transposition Transpose(KernelContext& context, CsrPattern x) {
  const int64_t new_rows = Shape{x.batch, x.columns}.size();
  const Groups groups = GroupByKey(context, Offsets(context, x, x.columns, 0, 1), new_rows);
  const Ints rows = Offsets(context, x, 0, 1, 0);
  const Ints columns =
      Tabulate(context, x.entries(), [=] __device__(int64_t k) { return rows[groups.order[k]]; });
  return {{x.batch, x.columns, x.rows, groups.pointers, columns}, groups.order};
}

}  // namespace sporadic::gpu
