#include "unified/csr.h"

#include <sporadic/internal/divider.h>
#include <sporadic/ops/csr.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

/// The positions that the first two inputs give, with the dims in the fourth.
CsrBatch CheckedPattern(KernelContext& context) {
  const int64_t columns = context.input(3).integer(1);
  const Pointers rows = CheckedRows(context, IndexInput(context, 0), IndexInput(context, 1),
                                    {columns, kMatrixColumns});
  return {1, std::ssize(rows) - 1, columns, rows, context.input(1), {}};
}

void SumCsrRows(KernelContext& context) {
  const CsrBatch x = CheckedPattern(context);
  SumGroups(context, {x.pointers, {}}, context.input(2), context.AllocateOutput(0));
}

template <class Element>
void CopyBlocks(KernelContext& context, Ints starts, Ints within, Span<const Element> in,
                Span<Element> out) {
  const int64_t width = std::ssize(within);
  ForEachCell(context, std::ssize(starts), width, [=] __device__(int64_t k, int64_t j) {
    out[k * width + j] = in[starts[k] + within[j]];
  });
}

/// Gives the output: for each entry, its block of `dense`, which is broadcast to the matrix.
Tensor& GatherBlocks(KernelContext& context, const Tensor& dense) {
  const CsrBatch x = CheckedPattern(context);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return y;
  const Shape strides = BroadcastStrides(dense.shape(), y.rank() + 1);
  const Ints starts = Offsets(context, x, 0, strides[0], strides[1]);
  const Shape block(std::span(y.shape().begin() + 1, y.shape().end()));
  const Ints within = OffsetsOfAll(context, block, strides.begin() + 2);
  DispatchBySize(y.dtype(), [&]<class Element>() {
    CopyBlocks(context, starts, within, In<Element>(dense), Out<Element>(y));
  });
  return y;
}

void GatherAtEntries(KernelContext& context) { GatherBlocks(context, context.input(2)); }

void MultiplyEntries(KernelContext& context) {
  Combine(context, Operation::kMultiply, context.input(2), GatherBlocks(context, context.input(4)));
}

void DivideEntries(KernelContext& context) {
  Tensor& y = GatherBlocks(context, context.input(4));
  if (const Finding zero =
          dtypes::kInteger.contains(y.dtype()) ? FindZero(context, y) : Finding()) {
    const Ints dims = Upload(context, y.shape());
    RefuseAt(context, zero,
             "dense_tensor is zero where it would divide values[" + Placeholders(y.rank()) + "]",
             [=] __device__(int64_t i, Numbers numbers) { NotePosition(numbers, dims, i); });
  }
  Combine(context, Operation::kDivide, context.input(2), y);
}

void RowsToPointers(KernelContext& context) {
  const Indices rows = IndexInput(context, 0);
  const int64_t height = context.input(1).integer(0);
  CheckSortedInRange(context, rows, {height, "the value of height"});
  Tensor& result = context.AllocateOutput(0);
  const Pointers pointers = PointersOfSorted(context, rows, height);
  WriteIndices(context, context.node().primitive->outputs[0].name, result,
               [=] __device__(int64_t row) { return pointers[row]; });
}

/// Gives the pointers and columns of `x`'s entries, and returns their order.
Order SetCsrPositions(KernelContext& context, Coordinates x, const Shape& dims) {
  const int64_t batch = x.rank == 3 ? dims[0] : 1;
  const int64_t rows = dims[x.rank - 2];
  const Groups groups =
      GroupByKey(context, RowMajorOffsets(context, x, Leading(dims, x.rank - 1)), batch * rows);
  SetBatchPointers(context, batch, rows, groups.pointers);
  SetIndices(context, 3, {x.size},
             [=] __device__(int64_t i) { return x(groups.order[i], x.rank - 1); });
  return groups.order;
}

void CooToBatch(KernelContext& context) {
  PermuteOutput(context, 4, context.input(1),
                SetCsrPositions(context, CheckedCoo(context), DimsIn(context.input(2))));
}

void DenseToBatch(KernelContext& context) {
  const Tensor& dense = context.input(0);
  const Coordinates x = CheckedCoordinates(context, "indices", context.input(1), dense.shape());
  const Order order = SetCsrPositions(context, x, dense.shape());
  TakeOutput(context, 4, dense,
             Compose(context, {RowMajorOffsets(context, x, dense.shape())}, order).positions);
}

void BatchToDense(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  Tensor& y = context.AllocateOutput(0);
  if (y.size() == 0) return;
  Clear(context, y);
  AddAt(context, Offsets(context, x, x.rows * x.columns, x.columns, 1), x.values, y);
}

void CountEntries(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  const Pointers pointers = x.pointers;
  const int64_t rows = x.rows;
  SetIndices(context, 0, context.output_shape(0),
             [=] __device__(int64_t b) { return pointers[(b + 1) * rows] - pointers[b * rows]; });
}

void TransposeBatch(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  Tensor& values = context.AllocateOutput(4);
  SetBatchPointers(context, x.batch, x.columns,
                   Transpose(context, x, context.AllocateOutput(3), values));
  if (AttrOf<bool>(context, "conjugate")) Conjugate(context, values);
}

/// Gives outputs 1 to 3 from the same inputs.
void PassOnPositions(KernelContext& context) {
  for (size_t part = 1; part <= 3; ++part) context.SetOutput(part, context.input(part));
}

void MulBatch(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  const Tensor& dense = context.input(5);
  const Shape strides = BroadcastStrides(dense.shape(), 3);
  Tensor& y = context.AllocateOutput(4);
  Take(context, dense, Offsets(context, x, strides[0], strides[1], strides[2]), y);
  Combine(context, Operation::kMultiply, x.values, y);
  PassOnPositions(context);
}

void RowSoftmax(KernelContext& context) {
  const CsrBatch x = CheckedBatch(context);
  Softmax(context, x.pointers, x.values, context.AllocateOutput(4));
  PassOnPositions(context);
}

/// All the checks of a batch of one matrix, for a single search. It also widens the pointers.
struct MatrixScreen {
  static bool Suits(KernelContext& context, size_t first) {
    return IsHasty(context) && context.input(first + 1).size() == 2;
  }

  MatrixScreen(KernelContext& context, size_t first)
      : ends(IndexInput(context, first + 1)),
        given(IndexInput(context, first + 2)),
        columns(IndexInput(context, first + 3)),
        width(DimsIn(context.input(first))[-1]),
        pointers(Scratch<int64_t>(context, given.size())) {}

  int64_t size() const { return std::max({ends.size(), given.size(), columns.size()}); }
  __device__ bool operator()(int64_t i) const {
    if (i < given.size()) pointers[i] = given[i];
    return (i < ends.size() && IsBadPointer(ends, i, columns.size())) ||
           IsBadInPattern(given, columns, width, i);
  }
  CsrBatch Matrix(const KernelContext& context, size_t first) const {
    return {1,        given.size() - 1,         width,
            pointers, context.input(first + 3), context.input(first + 4)};
  }

  Indices ends;
  Indices given;
  Indices columns;
  int64_t width;
  Span<int64_t> pointers;
};

const KernelRegistration kUnifiedCsrKernels[] = {
    OnDevice(kPrimCSRReduceSum, SumCsrRows),
    OnDevice(kPrimCSRGather, GatherAtEntries),
    OnDevice(kPrimCSRMul, MultiplyEntries),
    OnDevice(kPrimCSRDiv, DivideEntries),
    OnDevice(kPrimCOO2CSR, RowsToPointers),
    OnDevice(kPrimSparseTensorToCSRSparseMatrix, CooToBatch),
    OnDevice(kPrimDenseToCSRSparseMatrix, DenseToBatch),
    OnDevice(kPrimCSRSparseMatrixToDense, BatchToDense),
    OnDevice(kPrimSparseMatrixNNZ, CountEntries),
    OnDevice(kPrimSparseMatrixTranspose, TransposeBatch),
    OnDevice(kPrimSparseMatrixMul, MulBatch),
    OnDevice(kPrimSparseMatrixSoftmax, RowSoftmax),
};

}  // namespace

CsrBatch BatchWithUncheckedColumns(KernelContext& context, size_t first) {
  const Shape dims = DimsIn(context.input(first));
  const Indices row_pointers = IndexInput(context, first + 2);
  const Tensor& columns = context.input(first + 3);
  const Pointers matrices =
      CheckedPointers(context, IndexInput(context, first + 1), columns.size());
  const int64_t batch = std::ssize(matrices) - 1;
  const int64_t rows = dims[dims.rank() - 2];
  return {.batch = batch,
          .rows = rows,
          .columns = dims[dims.rank() - 1],
          .pointers = batch == 1 ? CheckedPointers(context, row_pointers, columns.size())
                                 : StackPointers(context, row_pointers, matrices, rows),
          .col_indices = columns,
          .values = context.input(first + 4)};
}

CsrBatch CheckedBatch(KernelContext& context, size_t first) {
  if (MatrixScreen::Suits(context, first)) {
    const MatrixScreen screen(context, first);
    Screened(context, screen.size(), screen);
    return screen.Matrix(context, first);
  }
  CsrBatch x = BatchWithUncheckedColumns(context, first);
  CheckInRange(context, IndexInput(context, first + 3), {x.columns, kMatrixColumns});
  return x;
}

std::pair<CsrBatch, CsrBatch> CheckedBatches(KernelContext& context) {
  if (!MatrixScreen::Suits(context, 0) || !MatrixScreen::Suits(context, 5))
    return {CheckedBatch(context, 0), CheckedBatch(context, 5)};
  const MatrixScreen a(context, 0);
  const MatrixScreen b(context, 5);
  Screened(context, std::max(a.size(), b.size()),
           [=] __device__(int64_t i) { return a(i) || b(i); });
  return {a.Matrix(context, 0), b.Matrix(context, 5)};
}

void SetBatchPointers(KernelContext& context, int64_t batch, int64_t rows, Pointers pointers) {
  SetIndices(context, 1, {batch + 1}, [=] __device__(int64_t b) { return pointers[b * rows]; });
  const Divider divide(batch == 0 ? 1 : rows + 1);  // Without matrices, the rows may be any number.
  SetIndices(context, 2, context.output_shape(2), [=] __device__(int64_t i) {
    const auto b = static_cast<int64_t>(divide(i).quotient);
    return pointers[i - b] - pointers[b * rows];
  });
}

}  // namespace sporadic::SPORADIC_DEVICE
