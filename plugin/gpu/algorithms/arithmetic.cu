#include "kernels.h"

namespace sporadic::gpu {
namespace {

template <class T>
void ConjugateAll(KernelContext& context, Span<T> elements) {
  Generate(context, elements,
           [=] __device__(int64_t i) { return T{elements[i].re, -elements[i].im}; });
}

template <class T>
void AddSums(KernelContext& context, Groups places, Ints offsets, Span<const Unrounded<T>> sums,
             Span<T> dense) {
  ForEach(context, places.size(), [=] __device__(int64_t g) {
    if (places.length(g) == 0) return;
    T& element = dense[offsets[places.first(g)]];
    element = static_cast<T>(Plus<Unrounded<T>>(element, sums[g]));
  });
}

}  // namespace

void Conjugate(KernelContext& context, Tensor& tensor) {
  if (!dtypes::kComplex.contains(tensor.dtype())) return;
  DispatchNumber<dtypes::kComplex>(tensor.dtype(),
                                   [&]<class T>() { ConjugateAll(context, Out<T>(tensor)); });
}

void TransposeDense(KernelContext& context, const Tensor& from, Tensor& to) {
  const int64_t rows = from.dim(from.rank() - 2);
  const int64_t columns = from.dim(from.rank() - 1);
  TakeInto(context, from, to, [=] __device__(int64_t i) {
    const int64_t within = i % (rows * columns);
    return i - within + within % rows * columns + within / rows;
  });
}

void SumGroups(KernelContext& context, const Groups& groups, const Tensor& values, Tensor& sums) {
  GatherRows(context, RowsInGroups(groups), values, sums);
}

void AddAt(KernelContext& context, Span<int64_t> offsets, const Tensor& values, Tensor& dense) {
  const Groups places = FindPaddedRuns(context, Coordinates::OfVector(offsets), {dense.size()});
  const Tensor terms = AsUnrounded(context, values);
  Tensor sums = ScratchTensor(context, terms.dtype(), {places.size()});
  SumGroups(context, places, terms, sums);
  DispatchSummed(dense.dtype(), [&]<class T>() {
    AddSums(context, places, offsets, In<Unrounded<T>>(sums), Out<T>(dense));
  });
}

Ints CountKeys(KernelContext& context, Ints keys, int64_t count) {
  const Ints sorted = SortUnlessSorted(context, keys, BitsBelow(count)).keys;
  return Tabulate(context, count, [=] __device__(int64_t key) {
    return CountBelow(sorted, key + 1) - CountBelow(sorted, key);
  });
}

}  // namespace sporadic::gpu
