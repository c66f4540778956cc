#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

constexpr DTypeSet kMatrixAddends =
    DType::kUInt32 | DType::kFloat32 | DType::kFloat64 | dtypes::kComplex;

/// Gives the pattern that has each of the (stacked row, column) `pairs` once, and returns the pairs
/// at each of its positions.
Groups SetDistinct(KernelContext& context, Ints pairs, int64_t batch, int64_t rows,
                   int64_t columns) {
  const Coordinates positions{pairs, pairs.size() / 2, 2};
  const Groups same = FindRuns(context, positions, {batch * rows, columns});
  const Ints row_of = Tabulate(context, same.size(),
                               [=] __device__(int64_t g) { return positions(same.first(g), 0); });
  SetBatchPointers(context, batch, rows, PointersOfSorted(context, row_of, batch * rows));
  SetIndices(context, 3, {same.size()},
             [=] __device__(int64_t g) { return positions(same.first(g), 1); });
  return same;
}

/// `sums` has for each position the sum of x1's entries there, and that of x2's.
template <class T>
void ScaleSums(KernelContext& context, Groups same, int64_t x1_entries, Span<const T> sums) {
  const Span<const T> alpha = In<T>(context.input(10));
  const Span<const T> beta = In<T>(context.input(11));
  Generate(context, Out<T>(context.AllocateOutput(4, {same.size()})), [=] __device__(int64_t g) {
    const T left = alpha[0] * sums[2 * g];
    const T right = beta[0] * sums[2 * g + 1];
    return same.last(g) < x1_entries ? left : same.first(g) >= x1_entries ? right : left + right;
  });
}

/// For rows in any order, and with duplicates.
void AddBySorting(KernelContext& context, CsrPattern a, CsrPattern b) {
  const DType dtype = context.output_dtype(4);
  const int64_t count = a.entries() + b.entries();
  const Span<int64_t> pairs = Scratch<int64_t>(context, 2 * count);
  const Tensor terms = ScratchTensor(context, dtype, {count, 2});
  const Elements out(terms);
  const Elements a_values(context.input(4));
  const Elements b_values(context.input(9));
  ForEach(context, count, [=] __device__(int64_t n) {
    const bool is_b = n >= a.entries();
    const int64_t k = is_b ? n - a.entries() : n;
    pairs[2 * n] = RowOf(is_b ? b.pointers : a.pointers, k);
    pairs[2 * n + 1] = is_b ? b.indices[k] : a.indices[k];
    out.Set(2 * n + (is_b ? 1 : 0), is_b ? b_values : a_values, k);
    out.SetZero(2 * n + (is_b ? 0 : 1));
  });
  const Groups same = SetDistinct(context, pairs, a.batch, a.rows, a.columns);
  Tensor sums = ScratchTensor(context, dtype, {same.size(), 2});
  SumGroups(context, same, terms, sums);
  DispatchNumber<kMatrixAddends>(
      SummedAs(dtype), [&]<class T>() { ScaleSums(context, same, a.entries(), In<T>(sums)); });
}

/// Two patterns whose columns rise in each row. An entry's place in their union follows from where
/// its column would be in the other's row.
struct MergedPatterns {
  __device__ static int64_t Place(const CsrPattern& x, int64_t row, int64_t column) {
    return PartitionPoint(x.pointers[row], x.pointers[row + 1],
                          [&](int64_t k) { return x.indices[k] < column; });
  }
  __device__ static bool Has(const CsrPattern& x, int64_t row, int64_t place, int64_t column) {
    return place < x.pointers[row + 1] && x.indices[place] == column;
  }

  /// In the union, of what follows the first i entries of a and the first j of b.
  __device__ int64_t After(int64_t i, int64_t j) const { return i + j - shared_before[j]; }

  CsrPattern a;
  CsrPattern b;
  Ints rows;           ///< Of a's entries, and then b's.
  Ints shared_before;  ///< For each entry of b, how many earlier ones a has too.
};

template <class T>
void WriteMerged(KernelContext& context, MergedPatterns both, int64_t count) {
  const Span<const T> x1 = In<T>(context.input(4));
  const Span<const T> x2 = In<T>(context.input(9));
  const Span<const T> alpha = In<T>(context.input(10));
  const Span<const T> beta = In<T>(context.input(11));
  const BatchCells y(context, both.a.batch, both.a.rows, count);
  const Span<T> values = Out<T>(context.AllocateOutput(4, {count}));
  ForEach(context, std::max(both.rows.size(), y.pointer_count()), [=] __device__(int64_t n) {
    y.SetPointer(
        n, [&](int64_t row) { return both.After(both.a.pointers[row], both.b.pointers[row]); });
    if (n >= both.rows.size()) return;
    const bool is_a = n < x1.size();
    const int64_t k = is_a ? n : n - x1.size();
    const int64_t row = both.rows[n];
    const int64_t column = is_a ? both.a.indices[k] : both.b.indices[k];
    const int64_t i = is_a ? k : MergedPatterns::Place(both.a, row, column);
    const int64_t j = is_a ? MergedPatterns::Place(both.b, row, column) : k;
    const bool is_shared = is_a ? MergedPatterns::Has(both.b, row, j, column)
                                : MergedPatterns::Has(both.a, row, i, column);
    if (is_shared && !is_a) return;
    const T own = is_a ? alpha[0] * x1[i] : beta[0] * x2[j];
    y.columns.Set(both.After(i, j), column);
    values[both.After(i, j)] = is_shared ? own + beta[0] * x2[j] : own;
  });
}

void AddBatches(KernelContext& context) {
  const auto [x1, x2] = CheckedBatches(context);
  const CsrPattern a(x1);
  const CsrPattern b(x2);
  const Span<int64_t> rows = Scratch<int64_t>(context, a.entries() + b.entries());
  // Entries of b that a has too count 1, and those of either that are out of order more than all.
  const int64_t disorder = b.entries() + 1;
  const Ints counts = PointersOfLengths(context, rows.size(), [=] __device__(int64_t n) -> int64_t {
    const bool is_a = n < a.entries();
    const Pointers pointers = is_a ? a.pointers : b.pointers;
    const Indices columns = is_a ? a.indices : b.indices;
    const int64_t k = is_a ? n : n - a.entries();
    const int64_t row = rows[n] = RowOf(pointers, k);
    if (k > pointers[row] && columns[k] <= columns[k - 1]) return disorder;
    return !is_a &&
           MergedPatterns::Has(a, row, MergedPatterns::Place(a, row, b.indices[k]), b.indices[k]);
  });
  const int64_t shared = ReadIndex(context, counts, rows.size());
  const bool may_not_fit = context.output_dtype(3) == DType::kInt32 && a.columns > INT32_MAX;
  if (shared >= disorder || may_not_fit) return AddBySorting(context, a, b);
  const MergedPatterns both{a, b, rows, counts.subspan(a.entries(), b.entries() + 1)};
  DispatchNumber<kMatrixAddends>(SummedAs(context.output_dtype(4)), [&]<class T>() {
    WriteMerged<T>(context, both, rows.size() - shared);
  });
}

const KernelRegistration kCsrAddKernel = OnDevice(kPrimSparseMatrixAdd, AddBatches);

}  // namespace

}  // namespace sporadic::gpu
