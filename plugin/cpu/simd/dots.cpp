#include "simd/dots.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/dots.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
HWY_INLINE T Dot(const T* a, const T* b, int64_t width) {
  const hn::CappedTag<T, 32 / sizeof(T)>
      d;  // Summing the lanes of a wider one costs more than it saves.
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  int64_t j = 0;
  for (; j + 2 * lanes <= width; j += 2 * lanes) {
    even = hn::MulAdd(hn::LoadU(d, a + j), hn::LoadU(d, b + j), even);
    odd = hn::MulAdd(hn::LoadU(d, a + j + lanes), hn::LoadU(d, b + j + lanes), odd);
  }
  if (j + lanes <= width) {
    even = hn::MulAdd(hn::LoadU(d, a + j), hn::LoadU(d, b + j), even);
    j += lanes;
  }
  T sum = hn::GetLane(hn::SumOfLanes(d, even + odd));
  for (; j < width; ++j) sum += a[j] * b[j];
  return sum;
}

template <class T>
void Dots(const RowDots& task, int64_t begin, int64_t end) {
  constexpr int64_t kAhead = 12;
  constexpr int64_t kPerLine = 64 / sizeof(T);
  const auto [a, b, width, pairs, out] = task;
  const auto* const a_rows = static_cast<const T*>(a);
  const auto* const b_rows = static_cast<const T*>(b);
  for (int64_t k = begin; k < end; ++k) {
    const int64_t* const next = pairs + 2 * std::min(k + kAhead, end - 1);
    const bool has_new_row = next[0] != pairs[2 * k];
    for (int64_t j = 0; j < std::min(width, 8 * kPerLine); j += kPerLine) {
      hwy::Prefetch(b_rows + next[1] * width + j);
      if (has_new_row) hwy::Prefetch(a_rows + next[0] * width + j);
    }
    static_cast<T*>(out)[k] =
        Dot(a_rows + pairs[2 * k] * width, b_rows + pairs[2 * k + 1] * width, width);
  }
}

DotsFunction ChooseDotsHere(DType dtype) {
  return dtype == DType::kFloat64 ? Dots<double> : Dots<float>;
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(ChooseDotsHere);

DotsFunction ChooseDots(DType dtype) { return HWY_DYNAMIC_DISPATCH(ChooseDotsHere)(dtype); }

}  // namespace sporadic::cpu
#endif
