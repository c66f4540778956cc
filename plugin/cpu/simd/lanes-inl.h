// The arithmetic of a weighted sum, for every element type, on a fixed number of elements at once.
// Highway includes this file once for each instruction set, hence the toggling guard.
// An array of vectors needs braces: its own constructor is not compiled for NEON's instructions.
#if defined(SPORADIC_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPORADIC_LANES_INL_H_
#undef SPORADIC_LANES_INL_H_
#else
#define SPORADIC_LANES_INL_H_
#endif

#include <sporadic/internal/accumulator.h>

#include <array>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sporadic::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kHasVectors = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;
/// Without an instruction for it, Highway loses the infinities of float16, and does not round.
inline constexpr bool kConvertsFloat16 =
    HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2);
inline constexpr int64_t kLineBytes = 64;
inline constexpr int64_t kVectorBytes = HWY_LANES(uint8_t);

/// How many elements fill a register, as accumulators.
template <class T>
inline constexpr int64_t kFullLanes = kHasVectors ? kVectorBytes / sizeof(Accumulator<T>) : 1;

/// As `__builtin_prefetch` counts. The second-level cache can wait for many more lines at once.
enum CacheLevel : uint8_t { kSecondLevel = 2, kFirstLevel = 3 };

/// The processors with AVX-512 that we measure gain from prefetching far ahead. Those without lose
/// by it, and run alike whichever level a prefetch names.
inline constexpr bool kPrefetchesFar = kVectorBytes == 64;

/// Takes an integer, because the source that it comes from has not been checked yet.
template <int64_t kBytes, CacheLevel kLevel = kFirstLevel>
HWY_INLINE void PrefetchLines(uintptr_t address) {
  HWY_UNROLL(16)
  for (int64_t offset = 0; offset < kBytes; offset += kLineBytes) {
    // NOLINTNEXTLINE(*-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const char*>(address + offset), 0, kLevel);
  }
}

/// One element, in plain C++.
template <class T>
struct OneLane {
  using Sum = Accumulator<T>;

  static Sum Zero() { return {}; }
  static Sum Broadcast(Sum weight) { return weight; }
  static Sum MulAdd(Sum weight, const T* from, Sum sum) {
    if constexpr (ComplexElement<T>) {  // operator* would look for infinities to rescue.
      return {sum.real() + weight.real() * from->real() - weight.imag() * from->imag(),
              sum.imag() + weight.real() * from->imag() + weight.imag() * from->real()};
    } else {
      return sum + weight * static_cast<Sum>(*from);
    }
  }
  static Sum Divide(Sum sum, Sum divisor) { return sum / divisor; }
  static void Store(Sum sum, T* to) { *to = static_cast<T>(sum); }
  static void Stream(Sum sum, T* to) { Store(sum, to); }
};

/// Real elements. Those narrower than 32 bits are widened on load, and rounded or cut on store.
template <class T, int64_t kCount>
struct RealLanes {
  using D = hn::CappedTag<Accumulator<T>, kCount>;
  using Sum = hn::Vec<D>;
  using Stored = std::conditional_t<std::is_same_v<T, Float16>, hwy::float16_t,
                                    std::conditional_t<std::is_same_v<T, BFloat16>, uint16_t, T>>;
  using DStored = hn::Rebind<Stored, D>;
  using DBits = hn::RebindToUnsigned<D>;

  static Sum Zero() { return hn::Zero(D()); }
  static Sum Broadcast(Accumulator<T> weight) { return hn::Set(D(), weight); }

  static Sum Load(const T* from) {
    const auto stored = hn::LoadU(DStored(), reinterpret_cast<const Stored*>(from));
    if constexpr (std::is_same_v<T, BFloat16>) {
      return hn::BitCast(D(), hn::ShiftLeft<16>(hn::PromoteTo(DBits(), stored)));
    } else if constexpr (std::is_same_v<T, Float16> && !kConvertsFloat16) {
      const auto bits = hn::BitCast(DBits(), hn::PromoteTo(D(), stored));
      const auto exponent = hn::Set(DBits(), 0x7f800000);
      const auto is_finite = hn::Lt(bits & exponent, hn::BitCast(DBits(), hn::Set(D(), 65536)));
      return hn::BitCast(D(), hn::IfThenElse(is_finite, bits, bits | exponent));
    } else if constexpr (sizeof(T) < 4) {
      return hn::PromoteTo(D(), stored);
    } else {
      return stored;
    }
  }

  static Sum MulAdd(Sum weight, const T* from, Sum sum) {
    if constexpr (std::is_integral_v<T>) {
      return sum + weight * Load(from);
    } else {
      return hn::MulAdd(weight, Load(from), sum);
    }
  }

  static Sum Divide(Sum sum, Accumulator<T> divisor) { return sum / Broadcast(divisor); }

  static hn::Vec<DStored> Narrow(Sum sum) {
    if constexpr (std::is_same_v<T, BFloat16>) {  // Highway's own demotion truncates.
      const auto bits = hn::BitCast(DBits(), sum);
      const auto is_odd = hn::ShiftRight<16>(bits) & hn::Set(DBits(), 1);
      const auto rounded = bits + hn::Set(DBits(), 0x7fff) + is_odd;
      const auto is_number = hn::RebindMask(DBits(), hn::Eq(sum, sum));
      return hn::TruncateTo(DStored(),
                            hn::ShiftRight<16>(hn::IfThenElse(is_number, rounded, bits)));
    } else if constexpr (std::is_same_v<T, Float16>) {
      return hn::DemoteTo(DStored(), sum);
    } else if constexpr (sizeof(T) < 4) {
      return hn::TruncateTo(DStored(), sum);
    } else {
      return sum;
    }
  }

  static void Store(Sum sum, T* to) {
    if constexpr (std::is_same_v<T, Float16> && !kConvertsFloat16) {
      std::array<float, kCount> sums;
      hn::StoreU(sum, D(), sums.data());
      for (int64_t i = 0; i < kCount; ++i) to[i] = Float16(sums[i]);
    } else {
      hn::StoreU(Narrow(sum), DStored(), reinterpret_cast<Stored*>(to));
    }
  }
  /// `to` is aligned to the vector.
  static void Stream(Sum sum, T* to) {
    if constexpr (sizeof(T) >= 4 && sizeof(Sum) >= 16) {
      hn::Stream(sum, D(), to);
    } else {
      Store(sum, to);
    }
  }
};

/// Complex elements, as interleaved real and imaginary lanes.
template <class T, int64_t kCount>
struct ComplexLanes {
  using Real = typename T::value_type;
  using Parts = RealLanes<Real, 2 * kCount>;
  using Sum = typename Parts::Sum;
  struct Weight {
    Sum real;
    Sum signed_imaginary;
  };

  static Sum Zero() { return Parts::Zero(); }
  static Weight Broadcast(T weight) {
    const Sum imaginary = Parts::Broadcast(weight.imag());
    return {Parts::Broadcast(weight.real()), hn::OddEven(imaginary, hn::Neg(imaginary))};
  }
  static Sum MulAdd(const Weight& weight, const T* from, Sum sum) {
    const Sum parts = Parts::Load(reinterpret_cast<const Real*>(from));
    return hn::MulAdd(weight.signed_imaginary, hn::Reverse2(typename Parts::D(), parts),
                      hn::MulAdd(weight.real, parts, sum));
  }
  static void Store(Sum sum, T* to) { Parts::Store(sum, reinterpret_cast<Real*>(to)); }
  static void Stream(Sum sum, T* to) { Parts::Stream(sum, reinterpret_cast<Real*>(to)); }
};

/// `kCount` is a power of two up to `kFullLanes<T>`.
template <class T, int64_t kCount>
using Lanes = std::conditional_t<
    kCount == 1, OneLane<T>,
    std::conditional_t<ComplexElement<T>, ComplexLanes<T, kCount>, RealLanes<T, kCount>>>;

}  // namespace sporadic::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
