#include "simd/row_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/row_sums.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.

#include "simd/sum_column-inl.h"
#include "simd/sum_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

template <class T, class Index>
bool SumRows(const RowSums& task) {
  if constexpr (!ComplexElement<T>) {
    if (task.width == 1) return SumColumn<T, Index>(task);
  }
  return SumTiles<T, Index>(task);
}

SumRowsFunction Choose(DType element, DType source) {
  return Dispatch<kSummedDTypes>(element, [&]<class T>() -> SumRowsFunction {
    return source == DType::kInt64 ? SumRows<T, int64_t> : SumRows<T, int32_t>;
  });
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(Choose);

SumRowsFunction ChooseSumRows(DType element, DType source) {
  return HWY_DYNAMIC_DISPATCH(Choose)(element, source);
}

}  // namespace sporadic::cpu
#endif
