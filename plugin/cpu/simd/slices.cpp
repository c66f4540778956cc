#include "simd/slices.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/slices.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.

#include "simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

constexpr uintptr_t kStreamAhead = 2048;

template <class T, class Total>
HWY_INLINE void AddBandedSlice(Slice slice, const int32_t* indices, const T* values,
                               const T* vector, Total* output) {
  const hn::CappedTag<T, Slice::kLanes> d;
  std::array<T, Slice::kLanes> totals;
  for (size_t lane = 0; lane < Slice::kLanes; lane += hn::Lanes(d)) {
    auto sums = hn::Zero(d);
    for (int64_t j = 0; j < slice.steps; ++j) {
      const T* const step = values + j * Slice::kLanes + lane;
      PrefetchLines<1, kSecondLevel>(reinterpret_cast<uintptr_t>(step) + 2 * kStreamAhead);
      sums = hn::MulAdd(hn::Load(d, step), hn::LoadU(d, vector + indices[1 + j] + lane), sums);
    }
    hn::StoreU(sums, d, &totals[lane]);
  }
  Total* const rows = output + indices[0];
  for (int64_t lane = 0; lane < Slice::kLanes; ++lane) rows[lane] += totals[lane];
}

template <class T, class Total>
HWY_INLINE void AddSlice(Slice slice, const int32_t* indices, const T* values, const T* vector,
                         Total* output) {
  std::array<T, Slice::kLanes> sums{};
  const int32_t* columns = indices + Slice::kLanes;
  for (int64_t j = 0; j < slice.steps; ++j, columns += Slice::kLanes, values += Slice::kLanes) {
    PrefetchLines<1>(reinterpret_cast<uintptr_t>(columns) + kStreamAhead);
    PrefetchLines<Slice::kLanes * sizeof(T)>(reinterpret_cast<uintptr_t>(values) + kStreamAhead);
    HWY_UNROLL(16)
    for (int64_t lane = 0; lane < Slice::kLanes; ++lane) {
      sums[lane] += values[lane] * vector[columns[lane]];
    }
  }
  for (int64_t lane = 0; lane < slice.pieces; ++lane) output[indices[lane]] += sums[lane];
}

template <class T, class Total>
void MultiplySlices(const SliceProducts& task) {
  const int32_t* indices = task.indices;
  const auto* values = static_cast<const T*>(task.values);
  const auto* const vector = static_cast<const T*>(task.vector);
  auto* const output = static_cast<Total*>(task.output);
  for (const Slice slice : task.slices) {
    if (slice.is_banded) {
      AddBandedSlice(slice, indices, values, vector, output);
    } else {
      AddSlice(slice, indices, values, vector, output);
    }
    indices += slice.index_count();
    values += slice.value_count();
  }
}

MultiplySlicesFunction ChooseMultiplySlicesHere(DType dtype, DType output) {
  if (dtype == DType::kFloat64) return MultiplySlices<double, double>;
  return output == dtype ? MultiplySlices<float, float> : MultiplySlices<float, double>;
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(ChooseMultiplySlicesHere);

MultiplySlicesFunction ChooseMultiplySlices(DType dtype, DType output) {
  return HWY_DYNAMIC_DISPATCH(ChooseMultiplySlicesHere)(dtype, output);
}

}  // namespace sporadic::cpu
#endif
