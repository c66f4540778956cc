#include "simd/functions.h"

#include <array>
#include <cfloat>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/functions.cpp"
#include <hwy/foreach_target.h>  // Must come before the other Highway headers.
//
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;

/// Highway's functions of float32 are good from `low` to `high`; the C library takes the rest.
struct Domain {
  float low = -FLT_MAX;
  float high = FLT_MAX;
  /// Below -104 every exponential is 0, and far below it Highway's integers would overflow.
  bool is_exponential = false;
};

constexpr Domain DomainOf(Function function) {
  switch (function) {
    case Function::kExp:
    case Function::kExpm1: return {.low = -INFINITY, .high = 88, .is_exponential = true};
    case Function::kLog: return {.low = FLT_MIN};
    case Function::kLog1p: return {.low = -0.5F, .high = 1e30F};
    case Function::kTanh:
    case Function::kSigmoid:
    case Function::kSoftplus:
    case Function::kElu: return {.is_exponential = true};
    default: return {};
  }
}

template <Function kFunction>
HWY_INLINE Floats Transcendental(Floats x) {
  const FloatTag d;
  [[maybe_unused]] const Floats zero = hn::Zero(d);
  [[maybe_unused]] const Floats one = hn::Set(d, 1);
  if constexpr (kFunction == Function::kExp) {
    return hn::Exp(d, x);
  } else if constexpr (kFunction == Function::kExpm1) {
    return hn::Expm1(d, x);
  } else if constexpr (kFunction == Function::kLog) {
    return hn::Log(d, x);
  } else if constexpr (kFunction == Function::kLog1p) {
    return hn::Log1p(d, x);
  } else if constexpr (kFunction == Function::kTanh) {
    return hn::Tanh(d, x);
  } else if constexpr (kFunction == Function::kElu) {
    return hn::IfThenElse(hn::Lt(x, zero), hn::Expm1(d, hn::Min(x, zero)), x);
  } else if constexpr (kFunction == Function::kSoftplus) {
    return hn::Max(x, zero) + hn::Log1p(d, hn::Exp(d, hn::Neg(hn::Abs(x))));
  } else {
    static_assert(kFunction == Function::kSigmoid, "a function from kExp on needs a vector form");
    const Floats small = hn::Exp(d, hn::Neg(hn::Abs(x)));
    return hn::IfThenElse(hn::Lt(x, zero), small, one) / (one + small);
  }
}

template <Function kFunction>
HWY_INLINE void MapVector(const float* in, float* out) {
  constexpr Domain kDomain = DomainOf(kFunction);
  const FloatTag d;
  const Floats x = hn::LoadU(d, in);
  const auto is_inside =
      hn::And(hn::Ge(x, hn::Set(d, kDomain.low)), hn::Le(x, hn::Set(d, kDomain.high)));
  const Floats y = Transcendental<kFunction>(hn::IfThenElse(
      is_inside, kDomain.is_exponential ? hn::Max(x, hn::Set(d, -200)) : x, hn::Set(d, 1)));
  hn::StoreU(hn::IfThenElse(is_inside, y, x), d, out);
  if (hn::AllTrue(d, is_inside)) return;
  std::array<float, HWY_LANES(float)> given;
  hn::StoreU(x, d, given.data());
  for (size_t i = 0; i < given.size(); ++i) {
    const bool is_done = given[i] >= kDomain.low && given[i] <= kDomain.high;
    if (!is_done) out[i] = Apply(kFunction, given[i], 0.F);
  }
}

template <class T, Function kFunction>
void Map(const void* a, const void* b, void* result, int64_t count) {
  const auto* x = static_cast<const T*>(a);
  auto* out = static_cast<T*>(result);
  if constexpr (std::is_same_v<T, float> && kFunction >= Function::kExp) {
    std::array<float, HWY_LANES(float)> rest;
    int64_t i = 0;
    for (; i + std::ssize(rest) <= count; i += std::ssize(rest))
      MapVector<kFunction>(x + i, out + i);
    if (i == count) return;
    rest.fill(1);
    std::copy(x + i, x + count, rest.data());
    MapVector<kFunction>(rest.data(), rest.data());
    std::copy_n(rest.data(), count - i, out + i);
  } else {
    const auto* y = static_cast<const T*>(b);
    for (int64_t i = 0; i < count; ++i) out[i] = Apply(kFunction, x[i], y[i]);
  }
}

template <class T, size_t... kIndex>
MapFunction MapAt(Function function, std::index_sequence<kIndex...> /*functions*/) {
  static constexpr std::array kMaps{Map<T, static_cast<Function>(kIndex)>...};
  return kMaps.at(static_cast<size_t>(function));
}

MapFunction ChooseMapHere(Function function, DType working) {
  return Dispatch<kWorkingDTypes>(working, [&]<class T>() {
    constexpr int kCount = std::is_integral_v<T> ? kIntegerFunctionCount : kFunctionCount;
    return MapAt<T>(function, std::make_index_sequence<kCount>());
  });
}

}  // namespace
}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sporadic::cpu {

HWY_EXPORT(ChooseMapHere);

MapFunction ChooseMap(Function function, DType working) {
  return HWY_DYNAMIC_DISPATCH(ChooseMapHere)(function, working);
}

}  // namespace sporadic::cpu
#endif
