#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// The row of the canonical `a` that equals row j of `b`, or -1.
__device__ int64_t Find(const Coordinates& a, const Coordinates& b, int64_t j) {
  const int64_t i = CountBefore(a, b, j, a.rank);
  return i < a.size && Compare(a, i, b, j, a.rank) == 0 ? i : -1;
}

/// A slot for each entry of either operand, in their merged order. It has that entry and any equal
/// one of x2, as `left` and `right` or -1; so the slot of a common entry of x2 has neither.
struct Slots {
  Coordinates x1;
  Coordinates x2;
  Span<int64_t> left;
  Span<int64_t> right;

  __device__ bool is_used(int64_t slot) const { return left[slot] >= 0 || right[slot] >= 0; }
};

Coordinates CanonicalCoo(KernelContext& context, size_t first) {
  const Coordinates x = CheckedCoo(context, first);
  CheckCanonical(context, InputName(context, first), x);
  return x;
}

Slots MergeOperands(KernelContext& context) {
  const Coordinates x1 = CanonicalCoo(context, 0);
  const Coordinates x2 = CanonicalCoo(context, 3);
  const Slots slots{x1, x2, Scratch<int64_t>(context, x1.size + x2.size),
                    Scratch<int64_t>(context, x1.size + x2.size)};
  ForEach(context, x1.size + x2.size, [=] __device__(int64_t n) {
    const bool is_left = n < x1.size;
    const Coordinates& own = is_left ? x1 : x2;
    const Coordinates& other = is_left ? x2 : x1;
    const int64_t i = is_left ? n : n - x1.size;
    const int64_t j = CountBefore(other, own, i, own.rank);
    const bool is_common = j < other.size && Compare(other, j, own, i, own.rank) == 0;
    const int64_t slot = i + j + (is_common && !is_left ? 1 : 0);
    slots.left[slot] = is_left ? i : -1;
    slots.right[slot] = is_left ? (is_common ? j : -1) : (is_common ? -1 : i);
  });
  return slots;
}

/// Gives the indices of the `kept` slots, and returns the values, to be filled.
Tensor& SetUnion(KernelContext& context, Slots slots, Ints kept) {
  const int64_t rank = slots.x1.rank;
  Generate(context, Out<int64_t>(context.AllocateOutput(0, {kept.size(), rank})),
           [=] __device__(int64_t i) {
             const int64_t slot = kept[i / rank];
             return slots.left[slot] >= 0 ? slots.x1(slots.left[slot], i % rank)
                                          : slots.x2(slots.right[slot], i % rank);
           });
  return context.AllocateOutput(1, {kept.size()});
}

template <class T>
void SetExtrema(KernelContext& context, Slots slots, Ints kept, bool is_maximum) {
  const Span<const T> x1 = In<T>(context.input(1));
  const Span<const T> x2 = In<T>(context.input(4));
  Generate(context, Out<T>(SetUnion(context, slots, kept)), [=] __device__(int64_t i) {
    const T a = slots.left[kept[i]] >= 0 ? x1[slots.left[kept[i]]] : T();
    const T b = slots.right[kept[i]] >= 0 ? x2[slots.right[kept[i]]] : T();
    // A NaN in b fails either comparison.
    return std::isnan(static_cast<double>(a)) || (is_maximum ? a > b : a < b) ? a : b;
  });
}

template <bool kIsMaximum>
void Extremum(KernelContext& context) {
  const Slots slots = MergeOperands(context);
  const Ints kept = Select(context, slots.left.size(),
                           [=] __device__(int64_t slot) { return slots.is_used(slot); });
  DispatchNumber<dtypes::kReal>(
      context.output_dtype(1), [&]<class T>() { SetExtrema<T>(context, slots, kept, kIsMaximum); });
}

template <class T>
__device__ bool IsDropped(T sum, T threshold, bool drops_nan) {
  if constexpr (std::is_integral_v<T>) {
    using Signed = std::make_signed_t<T>;
    const auto limit = static_cast<Signed>(threshold);
    return limit > 0 && static_cast<Signed>(sum) > -limit && static_cast<Signed>(sum) < limit;
  } else {
    return drops_nan ? !(std::fabs(sum) >= threshold) : std::fabs(sum) < threshold;
  }
}

template <class Real>
__device__ bool IsDropped(Complex<Real> sum, Real threshold, bool drops_nan) {
  return IsDropped<Real>(std::hypot(sum.re, sum.im), threshold, drops_nan);
}

template <class T, class Magnitude>
void SetSums(KernelContext& context, Slots slots) {
  const Span<const T> x1 = In<T>(context.input(1));
  const Span<const T> x2 = In<T>(context.input(4));
  const Span<const Magnitude> threshold = In<Magnitude>(context.input(6));
  const bool drops_nan = AttrOf<bool>(context, "drop_nan");
  const Ints kept = Select(context, slots.left.size(), [=] __device__(int64_t slot) {
    if (slots.left[slot] < 0 || slots.right[slot] < 0) return slots.is_used(slot);
    return !IsDropped(Plus(x1[slots.left[slot]], x2[slots.right[slot]]), threshold[0], drops_nan);
  });
  Generate(context, Out<T>(SetUnion(context, slots, kept)), [=] __device__(int64_t i) {
    const int64_t left = slots.left[kept[i]];
    const int64_t right = slots.right[kept[i]];
    return left < 0 ? x2[right] : right < 0 ? x1[left] : Plus(x1[left], x2[right]);
  });
}

constexpr DTypeSet kRealAddends = kSummedDTypes - dtypes::kHalf - dtypes::kComplex;

void Add(KernelContext& context) {
  const Slots slots = MergeOperands(context);
  const DType dtype = context.output_dtype(1);
  if (dtype == DType::kComplex64) return SetSums<Complex<float>, float>(context, slots);
  if (dtype == DType::kComplex128) return SetSums<Complex<double>, double>(context, slots);
  DispatchNumber<kRealAddends>(SummedAs(dtype), [&]<class T>() { SetSums<T, T>(context, slots); });
}

void AddGrad(KernelContext& context) {
  std::vector<Coordinates> indices;
  for (size_t input = 1; input <= 3; ++input) {
    indices.push_back(CheckedCoordinates(context, InputName(context, input), context.input(input),
                                         Shape::Unknown()));
    CheckCanonical(context, InputName(context, input), indices.back());
  }
  const Coordinates sum = indices[2];
  for (size_t k = 0; k < 2; ++k) {
    const Coordinates x = indices[k];
    TakeInto(context, context.input(0), context.AllocateOutput(k),
             [=] __device__(int64_t n) { return Find(sum, x, n); });
  }
}

const KernelRegistration kCooUnionKernels[] = {
    OnDevice(kPrimSparseSparseMinimum, Extremum<false>),
    OnDevice(kPrimSparseSparseMaximum, Extremum<true>),
    OnDevice(kPrimSparseAdd, Add),
    OnDevice(kPrimSparseAddGrad, AddGrad),
};

}  // namespace
}  // namespace sporadic::gpu
