#include <sporadic/ops/csr.h>

#include "algorithms/csr_batch.h"
#include "kernels.h"

// Expand, sort and compress: every term is listed, and those at one position are summed.

namespace sporadic::gpu {
namespace {

/// A use is an entry of a in one matrix of the result. It scales one row of b.
struct Uses {
  /// The first use in a stacked row of the result.
  __device__ int64_t FirstIn(int64_t row) const {
    if (a.batch != 1 || a.rows == 0) return a.pointers[row];
    return row / a.rows * a.entries() + a.pointers[row % a.rows];
  }

  CsrPattern a;
  CsrPattern b;
  Span<int64_t> rows;           ///< Of the result.
  Span<int64_t> first_factors;  ///< Among b's entries.
  Ints first_terms = {};
};

/// A key is a term's row and column, or if those take too many bits only its row.
struct ListedTerms {
  Span<int64_t> keys;
  Span<int64_t> positions;
  Span<int64_t> columns;  ///< Empty if the keys have them.
  int column_bits;        ///< In a key.
  Tensor products;
};

template <class T>
void ListTerms(KernelContext& context, Uses uses, Span<const T> x1, Span<const T> x2,
               ListedTerms& terms) {
  const Span<T> products = Out<T>(terms.products);
  const Span<int64_t> keys = terms.keys;
  const Span<int64_t> positions = terms.positions;
  const Span<int64_t> columns = terms.columns;
  const int bits = terms.column_bits;
  ForEach(context, products.size(), [=] __device__(int64_t term) {
    const int64_t use = RowOf(uses.first_terms, term);
    const int64_t j = uses.first_factors[use] + term - uses.first_terms[use];
    keys[term] = columns.empty() ? uses.rows[use] << bits | uses.b.indices[j] : uses.rows[use];
    if (!columns.empty()) columns[term] = uses.b.indices[j];
    positions[term] = term;
    products[term] = Times(x1[use % x1.size()], x2[j]);
  });
}

SortedPairs SortTerms(KernelContext& context, const ListedTerms& terms, int row_bits,
                      int column_bits) {
  if (terms.columns.empty())
    return SortPairs(context, terms.keys, terms.positions, row_bits + column_bits);
  const Ints order = SortPairs(context, terms.columns, terms.positions, column_bits).values;
  const Ints keys = terms.keys;
  return SortPairs(
      context,
      Tabulate(context, order.size(), [=] __device__(int64_t i) { return keys[order[i]]; }), order,
      row_bits);
}

/// The terms of one entry of the result are a run. A block is the terms of one warp.
template <class T>
struct SortedTerms {
  using Sum = Accumulator<T>;

  __host__ __device__ int64_t size() const { return products.size(); }
  __device__ int64_t Column(int64_t i) const {
    return columns.empty() ? pairs.keys[i] & INT64_MAX >> (63 - column_bits)
                           : columns[pairs.values[i]];
  }
  /// Whether there are such terms, where i is at most j, and they are in one run.
  __device__ bool AreInOneRun(int64_t i, int64_t j) const {
    return i >= 0 && j < size() && pairs.keys[i] == pairs.keys[j] && Column(i) == Column(j);
  }
  __device__ Sum operator[](int64_t i) const { return Sum(products[pairs.values[i]]); }

  /// Of the terms from `first` on, to the end of their run or at most `count`.
  __device__ Sum SumFrom(int64_t first, int64_t count) const {
    Sum sum{};
    for (int64_t i = first; i < first + count && AreInOneRun(first, i); ++i) sum = sum + (*this)[i];
    return sum;
  }

  /// Of a run that starts in this warp's block and has its `last` term. All lanes call it.
  __device__ Sum SumTogether(int64_t last, int64_t lane) const {
    const int64_t end =
        PartitionPoint(last, size(), [&](int64_t i) { return AreInOneRun(last, i); });
    Sum sum = AreInOneRun(last - lane, last) ? (*this)[last - lane] : Sum{};
    SPORADIC_UNROLL_BY_4
    for (int64_t block = last / kWarpSize + 1 + lane; block < end / kWarpSize; block += kWarpSize)
      sum = sum + block_sums[block];
    if (lane < end % kWarpSize) sum = sum + (*this)[end - 1 - lane];
    return FoldAcrossLanes(sum, kWarpSize, std::plus());
  }

  SortedPairs pairs;
  Ints columns;
  int column_bits;
  Span<const T> products;
  Span<Sum> block_sums;  ///< Of the blocks that lie within one run.
};

/// Gives the outputs. A thread sums a short run, and a warp one that covers the whole next block.
template <class T>
void Compress(KernelContext& context, Uses uses, int64_t batch, SortedTerms<T> terms) {
  const Ints places = PointersOfLengths(context, terms.size(), [=] __device__(int64_t i) {
    if (i % kWarpSize == 0 && terms.AreInOneRun(i, i + kWarpSize - 1))
      terms.block_sums[i / kWarpSize] = terms.SumFrom(i, kWarpSize);
    return !terms.AreInOneRun(i - 1, i);
  });
  const int64_t entries = Total(context, places);
  const BatchCells y(context, batch, uses.a.rows, entries);
  if (context.output_dtype(3) == DType::kInt32 && uses.b.columns > INT32_MAX) {
    Check(
        context, terms.size(), [=] __device__(int64_t i) { return terms.Column(i) > INT32_MAX; },
        TooWideMessage(context.node().primitive->outputs[3].name),
        [=] __device__(int64_t i, Numbers numbers) { numbers(terms.Column(i)); });
  }
  const Span<T> values = Out<T>(context.AllocateOutput(4, {entries}));
  const auto write = [=] __device__(int64_t i) {
    // Sorting has kept the terms of each row where they were listed.
    y.SetPointer(i, [&](int64_t row) { return places[uses.first_terms[uses.FirstIn(row)]]; });
    const int64_t lane = i % kWarpSize;
    const int64_t last = i - lane + kWarpSize - 1;
    const bool starts_long_run =
        terms.AreInOneRun(last, last + kWarpSize) && !terms.AreInOneRun(last - kWarpSize, last);
    const auto long_sum = starts_long_run ? terms.SumTogether(last, lane) : Accumulator<T>{};
    if (i >= terms.size() || places[i] == places[i + 1]) return;
    y.columns.Set(places[i], terms.Column(i));
    const bool is_long = starts_long_run && terms.AreInOneRun(i, last);
    values[places[i]] = static_cast<T>(is_long ? long_sum : terms.SumFrom(i, 2 * kWarpSize));
  };
  ForEachLane(context, std::max(terms.size(), y.pointer_count()), write, true);
}

}  // namespace

void MultiplyBatches(KernelContext& context, const CsrBatch& x1, const CsrBatch& x2) {
  const CsrPattern a(x1);
  const CsrPattern b(x2);
  const int64_t batch = a.batch == 1 ? b.batch : a.batch;
  const int64_t use_count = a.batch == 1 ? Shape{batch, a.entries()}.size() : a.entries();
  Uses uses{a, b, Scratch<int64_t>(context, use_count), Scratch<int64_t>(context, use_count)};
  uses.first_terms = PointersOfLengths(context, use_count, [=] __device__(int64_t use) {
    const int64_t entry = use % a.entries();
    const int64_t row = uses.rows[use] = use / a.entries() * a.rows + RowOf(a.pointers, entry);
    const int64_t b_row = (b.batch == 1 ? 0 : row / a.rows * b.rows) + a.indices[entry];
    uses.first_factors[use] = b.pointers[b_row];
    return b.pointers[b_row + 1] - b.pointers[b_row];
  });

  const int64_t count = Total(context, uses.first_terms);
  const int row_bits = BitsBelow(Shape{batch, a.rows}.size());
  const int column_bits = BitsBelow(b.columns);
  const bool is_packed = row_bits + column_bits < 64;
  ListedTerms terms{Scratch<int64_t>(context, count), Scratch<int64_t>(context, count),
                    Scratch<int64_t>(context, is_packed ? 0 : count), column_bits,
                    ScratchTensor(context, x1.values.dtype(), {count})};
  DispatchSummed(x1.values.dtype(), [&]<class T>() {
    ListTerms(context, uses, In<T>(x1.values), In<T>(x2.values), terms);
    const SortedTerms<T> sorted{SortTerms(context, terms, row_bits, column_bits), terms.columns,
                                column_bits, In<T>(terms.products),
                                Scratch<Accumulator<T>>(context, count / kWarpSize)};
    Compress(context, uses, batch, sorted);
  });
}

}  // namespace sporadic::gpu
