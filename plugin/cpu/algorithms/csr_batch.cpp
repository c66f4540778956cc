#include "algorithms/csr_batch.h"

#include <sporadic/internal/divider.h>

#include "unified/arithmetic.h"

namespace sporadic::cpu {

Pointers StackPointers(KernelContext& context, const Indices& own, Pointers matrices,
                       int64_t rows) {
  const int64_t batch = RowCount(matrices);
  const std::span<int64_t> stacked = context.Scratch<int64_t>(batch * rows + 1);
  const auto stack_matrix = [&](int64_t b) {
    const int64_t first = b * (rows + 1);
    const int64_t entries = matrices[b + 1] - matrices[b];
    if (own[first] != 0) Refuse(MatrixStartMessage(own.name()), first, own[first], b);
    for (int64_t i = first + 1; i <= first + rows; ++i) {
      if (own[i] < own[i - 1]) Refuse(DecreaseMessage(own.name()), i, own[i], i - 1, own[i - 1]);
    }
    if (own[first + rows] != entries)
      Refuse(MatrixEndMessage(own.name()), first + rows, own[first + rows], entries, b);
    for (int64_t r = 0; r < rows; ++r) stacked[b * rows + r] = matrices[b] + own[first + r];
  };
  ForEach(context, batch, stack_matrix, rows);
  stacked.back() = matrices.back();
  return stacked;
}

bool AreCanonicalRows(const CsrBatch& x, int64_t first_row, int64_t count) {
  const Pointers pointers = x.pointers.subspan(first_row, count + 1);
  const int64_t begin = pointers.front();
  const int64_t end = pointers.back();
  if (begin == end) return true;
  return x.indices().Visit([&]<class Index>(const Index* columns) {
    // A column may fall only where a row starts. Counting both is faster than a loop over each
    // row, and at the columns' own width it fills the vectors.
    using Unsigned = std::make_unsigned_t<Index>;
    // A row that would overflow the count must repeat a column.
    if (std::cmp_greater(end - begin, std::numeric_limits<Unsigned>::max())) return false;
    const Unsigned limit = UnsignedLimit<Index>(x.columns);
    Unsigned faults = static_cast<Unsigned>(columns[begin]) >= limit;
    Unsigned falls = 0;
    for (int64_t k = begin + 1; k < end; ++k) {
      faults |= static_cast<Unsigned>(columns[k]) >= limit;
      falls += columns[k] <= columns[k - 1];
    }
    for (int64_t row = 1; row < count && begin + 1 < end; ++row) {
      const int64_t k = std::clamp(pointers[row], begin + 1, end - 1);
      const int starts_row =
          static_cast<int>(k == pointers[row]) & static_cast<int>(k < pointers[row + 1]);
      falls -= starts_row & static_cast<int>(columns[k] <= columns[k - 1]);
    }
    return faults == 0 && falls == 0;
  });
}

std::span<int64_t> Offsets(KernelContext& context, const CsrBatch& x, int64_t matrix_stride,
                           int64_t row_stride, int64_t column_stride) {
  const std::span<int64_t> offsets = context.Scratch<int64_t>(x.entries());
  if (offsets.empty()) return offsets;
  x.indices().Visit([&](const auto* columns) {
    ForEachRun(context, x.pointers,
               [=, divide = Divider(x.rows)](int64_t row, int64_t begin, int64_t end) {
                 const auto [b, r] = divide(row);
                 const int64_t start = static_cast<int64_t>(b) * matrix_stride + r * row_stride;
                 for (int64_t k = begin; k < end; ++k)
                   offsets[k] = start + columns[k] * column_stride;
               });
  });
  return offsets;
}

CsrBatch Canonical(KernelContext& context, const CsrBatch& x) {
  std::atomic<bool> is_canonical = true;
  ForEachRowRange(context, x.pointers, [&](int64_t first_row, Pointers pointers) {
    if (!AreCanonicalRows(x, first_row, RowCount(pointers))) is_canonical = false;
  });
  if (is_canonical) return x;
  const std::span<int64_t> pairs = context.Scratch<int64_t>(2 * x.entries());
  ForEachEntry(context, x.pointers, [pairs, columns = x.indices()](int64_t row, int64_t k) {
    pairs[2 * k] = row;
    pairs[2 * k + 1] = columns[k];
  });
  const int64_t rows = RowCount(x.pointers);
  const Groups places = FindRuns(context, {pairs, x.entries(), 2}, {rows, x.columns});
  const auto coordinate = [&](int64_t axis) {
    return Tabulate<int64_t>(context, places.size(),
                             [=](int64_t g) { return pairs[2 * places.first(g) + axis]; });
  };
  CsrBatch merged = x;
  merged.pointers = PointersOfSorted(context, {"rows", coordinate(0)}, rows);
  merged.col_indices = TensorAt(coordinate(1).data(), DType::kInt64, {places.size()});
  merged.values = ScratchTensor(context, x.values.dtype(), {places.size()});
  SumGroups(context, places, x.values, merged.values);
  return merged;
}

}  // namespace sporadic::cpu
