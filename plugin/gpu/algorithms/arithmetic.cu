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

constexpr DTypeSet kLogits = dtypes::kFloat - DType::kBFloat16;

template <class T>
void SoftmaxOf(KernelContext& context, Pointers pointers, const Tensor& logits, Span<T> result) {
  using Float = Accumulator<T>;
  const Groups groups{pointers, {}};
  const Tensor wide = Widened(context, logits);
  const Span<const Float> in = In<Float>(wide);
  Tensor totals = ScratchTensor(context, wide.dtype(), {groups.size()});
  const Span<const Float> total = In<Float>(totals);
  FoldWidenedGroups(context, Function::kMaximum, groups, wide, wide.dtype(), Start::kFirstOrZero,
                    totals);
  const Span<int64_t> rows = Scratch<int64_t>(context, in.size());
  Tensor weights = ScratchTensor(context, wide.dtype(), {in.size()});
  const Span<Float> weight = Out<Float>(weights);
  Generate(context, weight, [=] __device__(int64_t k) {
    rows[k] = RowOf(pointers, k);
    return std::exp(in[k] - total[rows[k]]);
  });
  SumGroups(context, groups, weights, totals);
  Generate(context, result,
           [=] __device__(int64_t k) { return static_cast<T>(weight[k] / total[rows[k]]); });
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
  GatherRows(context,
             {.pointers = groups.pointers,
              .sources = groups.order.positions,
              .takes_all = groups.order.is_identity()},
             values, sums);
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

void Softmax(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result) {
  if (logits.size() == 0) return;
  DispatchNumber<kLogits>(logits.dtype(),
                          [&]<class T>() { SoftmaxOf(context, rows, logits, Out<T>(result)); });
}

Ints CountKeys(KernelContext& context, Ints keys, int64_t count) {
  const Ints sorted = SortPairs(context, keys, keys, BitsBelow(count)).keys;
  return Tabulate(context, count, [=] __device__(int64_t key) {
    return CountBelow(sorted, key + 1) - CountBelow(sorted, key);
  });
}

}  // namespace sporadic::gpu
