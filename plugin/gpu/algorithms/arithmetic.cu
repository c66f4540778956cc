#include <sporadic/internal/divider.h>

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

template <class Float>
void ShareWithinGroups(KernelContext& context, const Groups& groups, Indices group_of,
                       const Tensor& scores, const Tensor& epsilon, Tensor& result) {
  const int64_t heads = scores.size() / group_of.size();
  Tensor totals = ScratchTensor(context, scores.dtype(), {groups.size(), heads});
  const Span<const Float> total = In<Float>(totals);
  const Divider by_item(heads);
  const auto total_at = [=] __device__(int64_t i) {
    const Divider::Result at = by_item(i);
    return total[group_of[static_cast<int64_t>(at.quotient)] * heads + at.remainder];
  };
  const Span<const Float> in = In<Float>(scores);
  const Span<const Float> more = epsilon.defined() ? In<Float>(epsilon) : Span<const Float>();
  const Span<Float> out = Out<Float>(result);
  FoldGroups(context, Function::kMaximum, groups, scores, totals, Start::kFirstOrZero);
  Generate(context, out, [=] __device__(int64_t i) { return std::exp(in[i] - total_at(i)); });
  FoldGroups(context, Function::kAdd, groups, result, totals);
  Generate(context, out, [=] __device__(int64_t i) {
    return out[i] / (total_at(i) + (more.empty() ? 0 : more[0]));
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

void SoftmaxOfGroups(KernelContext& context, const Groups& groups, const Indices& group_of,
                     const Tensor& scores, const Tensor& epsilon, Tensor& result) {
  DispatchNumber<kWorkingFloats>(scores.dtype(), [&]<class Float>() {
    ShareWithinGroups<Float>(context, groups, group_of, scores, epsilon, result);
  });
}

void Softmax(KernelContext& context, Pointers rows, const Tensor& logits, Tensor& result) {
  if (logits.size() == 0 || rows.size() == 1) return;
  const Ints row_of =
      Tabulate(context, logits.dim(0), [=] __device__(int64_t k) { return RowOf(rows, k); });
  // A copy of `logits` would share its buffer, which `result` could then not write.
  const bool is_half = dtypes::kHalf.contains(logits.dtype());
  const Tensor widened = is_half ? Widened(context, logits) : Tensor();
  WriteWidened(context, result, [&](Tensor& wide) {
    SoftmaxOfGroups(context, {rows, {}}, row_of, is_half ? widened : logits, {}, wide);
  });
}

Ints CountKeys(KernelContext& context, Ints keys, int64_t count) {
  const Ints sorted = SortPairs(context, keys, keys, BitsBelow(count)).keys;
  return Tabulate(context, count, [=] __device__(int64_t key) {
    return CountBelow(sorted, key + 1) - CountBelow(sorted, key);
  });
}

}  // namespace sporadic::gpu
