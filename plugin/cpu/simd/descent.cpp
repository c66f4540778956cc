#include "simd/descent.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/descent.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

template <UpdateRule kRule, class Float>
void DescendAll(const Pace& pace, const void* HWY_RESTRICT grad, void* HWY_RESTRICT var,
                void* HWY_RESTRICT first, void* HWY_RESTRICT second, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Descend<kRule>(pace, static_cast<const Float*>(grad)[i], static_cast<Float*>(var)[i],
                   static_cast<Float*>(first)[i], static_cast<Float*>(second)[i]);
  }
}

DescentFunction ChooseDescentHere(UpdateRule rule, DType dtype) {
  return Dispatch<kWorkingFloats>(dtype, [&]<class Float>() {
    static constexpr std::array kRules{
        DescendAll<UpdateRule::kGradientDescent, Float>, DescendAll<UpdateRule::kMomentum, Float>,
        DescendAll<UpdateRule::kAdagrad, Float>, DescendAll<UpdateRule::kAdam, Float>};
    return kRules.at(static_cast<size_t>(rule));
  });
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(ChooseDescentHere);

DescentFunction ChooseDescent(UpdateRule rule, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(ChooseDescentHere)(rule, dtype);
}

}  // namespace sporadic::cpu
#endif
