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
  });
  const SortedPairs sorted = SortTerms(context, terms, row_bits, column_bits);
  const Ints columns = terms.columns;
  const auto column_at = [=] __device__(int64_t i) {
    return is_packed ? sorted.keys[i] & INT64_MAX >> (63 - column_bits) : columns[sorted.values[i]];
  };
  const Ints places = PointersOfLengths(context, count, [=] __device__(int64_t i) {
    return i == 0 || sorted.keys[i] != sorted.keys[i - 1] || column_at(i) != column_at(i - 1);
  });

  const int64_t entries = Total(context, places);
  const BatchCells y(context, batch, a.rows, entries);
  const Span<int64_t> runs = Scratch<int64_t>(context, entries + 1);
  // Sorting has kept the terms of each row where they were listed.
  const auto write = [=] __device__(int64_t i) {
    y.SetPointer(i, [&](int64_t row) { return places[uses.first_terms[uses.FirstIn(row)]]; });
    if (i > count || (i < count && places[i] == places[i + 1])) return false;
    runs[places[i]] = i;
    return i < count && !y.columns.Set(places[i], column_at(i));
  };
  Check(context, std::max(count + 1, y.pointer_count()), write,
        TooWideMessage(context.node().primitive->outputs[3].name),
        [=] __device__(int64_t i, Numbers numbers) { numbers(column_at(i)); });
  SumGroups(context, {runs, {sorted.values}}, terms.products, context.AllocateOutput(4, {entries}));
}

}  // namespace sporadic::gpu
