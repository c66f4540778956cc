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

/// Maps the bits of doubles to int64 of the same order, and back.
__device__ int64_t FlipNegative(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

template <class T>
void SoftmaxOf(KernelContext& context, Pointers pointers, Span<const T> logits, Span<T> result) {
  using Float = Accumulator<T>;
  const Ints rows =
      Tabulate(context, logits.size(), [=] __device__(int64_t k) { return RowOf(pointers, k); });
  // Unlike a sum, a maximum is the same in any order, so atomics may take it.
  const Span<int64_t> largest =
      Tabulate(context, pointers.size() - 1, [] __device__(int64_t) { return INT64_MIN; });
  ForEach(context, logits.size(), [=] __device__(int64_t k) {
    AtomicMax(&largest[rows[k]],
              FlipNegative(std::bit_cast<int64_t>(static_cast<double>(logits[k]))));
  });
  Tensor weights = ScratchTensor(context, DTypeOf<Float>(), {logits.size()});
  const Span<Float> weight = Out<Float>(weights);
  Generate(context, weight, [=] __device__(int64_t k) {
    return std::exp(logits[k] -
                    static_cast<Float>(std::bit_cast<double>(FlipNegative(largest[rows[k]]))));
  });
  Tensor sums = ScratchTensor(context, DTypeOf<Float>(), {largest.size()});
  SumGroups(context, {pointers, {}}, weights, sums);
  const Span<const Float> sum = In<Float>(sums);
  Generate(context, result,
           [=] __device__(int64_t k) { return static_cast<T>(weight[k] / sum[rows[k]]); });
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
  DispatchNumber<kLogits>(
      logits.dtype(), [&]<class T>() { SoftmaxOf(context, rows, In<T>(logits), Out<T>(result)); });
}

Ints CountKeys(KernelContext& context, Ints keys, int64_t count) {
  const Ints sorted = SortPairs(context, keys, keys, BitsBelow(count)).keys;
  return Tabulate(context, count, [=] __device__(int64_t key) {
    return CountBelow(sorted, key + 1) - CountBelow(sorted, key);
  });
}

}  // namespace sporadic::gpu
