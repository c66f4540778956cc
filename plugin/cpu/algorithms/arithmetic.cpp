#include "kernels.h"
#include "simd/dots.h"

namespace sporadic::cpu {

void Conjugate(KernelContext& context, Tensor& tensor) {
  if (!dtypes::kComplex.contains(tensor.dtype())) return;
  Dispatch<dtypes::kComplex>(tensor.dtype(), [&]<class T>() {
    ForEach(context, tensor.size(), [elements = MutableData<T>(tensor)](int64_t i) {
      elements[i] = std::conj(elements[i]);
    });
  });
}

void AddAt(KernelContext& context, std::span<int64_t> offsets, const Tensor& values,
           Tensor& dense) {
  const Sorted sorted = SortKeys(context, offsets, BitsBelow(dense.size()));
  const Groups places{
      FindRuns(context, Coordinates::OfVector(sorted.keys), {dense.size()}).pointers, sorted.order};
  const Tensor terms = AsUnrounded(context, values);
  Tensor sums = terms;
  if (!places.order.is_identity() || places.size() < values.size()) {
    sums = ScratchTensor(context, terms.dtype(), {places.size()});
    SumGroups(context, places, terms, sums);
  }
  DispatchSummed(dense.dtype(), [&]<class T>() {
    ForEach(context, places.size(),
            [=, sum = Data<Unrounded<T>>(sums), out = MutableData<T>(dense)](int64_t g) {
              T& element = out[sorted.keys[places.pointers[g]]];
              element = static_cast<T>(Plus<Unrounded<T>>(element, sum[g]));
            });
  });
}

Ints CountKeys(KernelContext& context, Ints keys, int64_t count) {
  const Span<int64_t> counts = Tabulate(context, count, [](int64_t) { return 0; });
  for (const int64_t key : keys) ++counts[key];
  return counts;
}

void DotRows(KernelContext& context, Coordinates pairs, const Tensor& a, const Tensor& b,
             Tensor& result) {
  const RowDots task{a.data(), b.data(), a.dim(1), pairs.data(), result.mutable_data()};
  const DotsFunction dots = ChooseDots(result.dtype());
  ForEachChunk(
      context, result.size(), [&](int64_t begin, int64_t end) { dots(task, begin, end); },
      4 + task.width / 8);
}

void SumGroups(KernelContext& context, const Groups& groups, const Tensor& values, Tensor& sums) {
  GatherRows(context,
             {.pointers = groups.pointers,
              .sources = {"entries", groups.order.Spelled(context, values.dim(0))},
              .source_bound = "their number"},
             values, sums);
}

}  // namespace sporadic::cpu
