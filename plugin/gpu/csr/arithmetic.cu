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

void AddBatches(KernelContext& context) {
  const CsrPattern a(CheckedBatch(context, 0));
  const CsrPattern b(CheckedBatch(context, 5));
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

const KernelRegistration kCsrAddKernel = OnDevice(kPrimSparseMatrixAdd, AddBatches);

}  // namespace

// Expand, sort and compress: every term is listed, and those at one position are summed.
void MultiplyBatches(KernelContext& context, const CsrBatch& x1, const CsrBatch& x2) {
  const CsrPattern a(x1);
  const CsrPattern b(x2);
  const int64_t batch = a.batch == 1 ? b.batch : a.batch;
  // A use is an entry of a in one matrix of the result. It scales one row of b.
  const int64_t uses = a.batch == 1 ? Shape{batch, a.entries()}.size() : a.entries();
  const Ints rows = Tabulate(context, uses, [=] __device__(int64_t use) {
    return use / a.entries() * a.rows + RowOf(a.pointers, use % a.entries());
  });
  const Ints b_rows = Tabulate(context, uses, [=] __device__(int64_t use) {
    return (b.batch == 1 ? 0 : rows[use] / a.rows * b.rows) + a.indices[use % a.entries()];
  });
  const Ints terms = PointersOfLengths(context, uses, [=] __device__(int64_t use) {
    return b.pointers[b_rows[use] + 1] - b.pointers[b_rows[use]];
  });

  const int64_t count = Total(context, terms);
  const Span<int64_t> pairs = Scratch<int64_t>(context, Shape{count, 2}.size());
  const Tensor left = ScratchTensor(context, x1.values.dtype(), {count});
  Tensor products = ScratchTensor(context, x1.values.dtype(), {count});
  const Elements a_values(x1.values);
  const Elements b_values(x2.values);
  const Elements a_factors(left);
  const Elements b_factors(products);
  ForEach(context, count, [=] __device__(int64_t term) {
    const int64_t use = RowOf(terms, term);
    const int64_t j = b.pointers[b_rows[use]] + term - terms[use];
    pairs[2 * term] = rows[use];
    pairs[2 * term + 1] = b.indices[j];
    a_factors.Set(term, a_values, use % a.entries());
    b_factors.Set(term, b_values, j);
  });
  Combine(context, Operation::kMultiply, left, products);
  const Groups same = SetDistinct(context, pairs, batch, a.rows, b.columns);
  SumGroups(context, same, products, context.AllocateOutput(4, {same.size()}));
}

}  // namespace sporadic::gpu
