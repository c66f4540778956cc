#pragma once

#include <sporadic/internal/element.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

// What the elementwise operators and the reductions compute, for one element, on every device.
// They work in four types, so that a function is compiled four times rather than thirteen.

namespace sporadic {

inline constexpr DTypeSet kRealOrBool = dtypes::kReal | DType::kBool;
inline constexpr DTypeSet kWorkingFloats = DType::kFloat32 | DType::kFloat64;
inline constexpr DTypeSet kWorkingDTypes = kWorkingFloats | DType::kInt64 | DType::kUInt64;

/// It holds every value of `dtype`. An integer result is cut back to size, and so wraps.
constexpr DType WorkingDType(DType dtype) {
  if (kWorkingDTypes.contains(dtype)) return dtype;
  return dtypes::kHalf.contains(dtype) ? DType::kFloat32 : DType::kInt64;
}
template <class T>
using Working = ElementOf<WorkingDType(DTypeOf<T>())>;

template <class T>
constexpr bool IsNaN(T x) {
  return x != x;  // NOLINT(*-redundant-expression): std::isnan is not constexpr, nor for every T.
}

/// A float that is outside an integer's range saturates, and NaN gives 0.
template <class To, class From>
constexpr To Convert(From x) {
  if constexpr (HalfElement<To>) {
    return To(static_cast<double>(x));
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                       !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    return IsNaN(x) ? To() : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

/// Each takes two numbers of a working type and gives one; a truth is 0 or 1. Those of one operand
/// ignore the second. The bitwise ones are for integers alone. Those from `kDivNoNan` on are for
/// floats alone, and those from `kExp` on also have a vector form on the CPU.
enum class Function : uint8_t {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kFloorDiv,
  kFloorMod,
  kPow,
  kMaximum,
  kMinimum,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kIdentity,
  kNot,
  kNeg,
  kAbs,
  kSign,
  kReLU,
  kBitwiseAnd,
  kBitwiseOr,
  kBitwiseXor,
  kDivNoNan,
  kLeakyReLU,
  kBelowOrLowest,
  kFlushSubnormal,
  kFloor,
  kCeil,
  kRound,
  kSqrt,
  kRsqrt,
  kIsNan,
  kIsFinite,
  kErf,
  kErfc,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kLgamma,
  kAtan2,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kTanh,
  kSigmoid,
  kSoftplus,
  kElu,
  kCount,  ///< Not a function. It stays last.
};
inline constexpr int kFunctionCount = static_cast<int>(Function::kCount);
inline constexpr int kIntegerFunctionCount = static_cast<int>(Function::kDivNoNan);

/// Whether it only compares or copies, so that a wider type gives the same result.
constexpr bool CannotOverflow(Function f) {
  return f >= Function::kMaximum && f <= Function::kIdentity;
}
constexpr bool IsBitwise(Function f) {
  return f >= Function::kBitwiseAnd && f <= Function::kBitwiseXor;
}
constexpr bool IsTranscendental(Function f) { return f >= Function::kErf; }

namespace detail {

/// Unsigned arithmetic, in which an overflow is defined.
template <class T>
constexpr auto Wrapping(T x) {
  return static_cast<std::conditional_t<std::is_integral_v<T>, uint64_t, T>>(x);
}

template <class T>
constexpr bool IsNegative(T x) {
  if constexpr (std::is_signed_v<T>) return x < 0;
  return false;
}

/// The kernels refuse a divisor of 0 and a negative exponent.
template <class Int>
constexpr Int ApplyToIntegers(Function function, Int a, Int b) {
  if (function == Function::kBitwiseAnd) return a & b;
  if (function == Function::kBitwiseOr) return a | b;
  if (function == Function::kBitwiseXor) return a ^ b;
  if (function == Function::kPow) {
    uint64_t power = 1;
    for (uint64_t base = a, rest = b; rest != 0; base *= base, rest /= 2)
      power *= rest % 2 == 1 ? base : 1;
    return static_cast<Int>(power);
  }
  // The lowest number, divided by -1, would trap.
  const bool negates = std::is_signed_v<Int> && b == static_cast<Int>(-1);
  const Int quotient = negates ? static_cast<Int>(0 - Wrapping(a)) : a / b;
  const Int rest = negates ? 0 : a % b;
  const bool is_above_floor = rest != 0 && IsNegative(rest) != IsNegative(b);
  if (function == Function::kFloorMod) return is_above_floor ? rest + b : rest;
  if (function == Function::kFloorDiv) return is_above_floor ? quotient - 1 : quotient;
  if (function == Function::kDiv) return quotient;
  __builtin_unreachable();  // An assertion below tries each function for integers.
}

/// The C library's plain `lgamma` writes a global variable, on which threads would race.
template <class Float>
constexpr Float LogGamma(Float x) {
#ifdef __CUDA_ARCH__
  return std::lgamma(x);
#else
  int sign = 0;
  return static_cast<Float>(lgamma_r(x, &sign));
#endif
}

// A function without a case does not compile, even where other warnings pass.
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wswitch-enum"
template <class Float>
[[gnu::always_inline]] constexpr Float ApplyToFloats(Function function, Float a, Float b) {
  constexpr Float kLeastNormal = std::numeric_limits<Float>::min();
  switch (function) {
    case Function::kDiv: return a / b;
    case Function::kDivNoNan: return b == 0 ? 0 : a / b;
    case Function::kFloorDiv: return std::floor(a / b);
    case Function::kFloorMod: {
      const Float rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case Function::kPow: return std::pow(a, b);
    case Function::kLeakyReLU: return a > 0 ? a : a * b;
    case Function::kBelowOrLowest: return a < b ? a : -b;
    case Function::kFlushSubnormal: return std::fabs(a) < kLeastNormal ? a * 0 : a;
    case Function::kFloor: return std::floor(a);
    case Function::kCeil: return std::ceil(a);
    case Function::kRound: return std::rint(a);
    case Function::kSqrt: return std::sqrt(a);
    case Function::kRsqrt: return 1 / std::sqrt(a);
    case Function::kIsNan: return std::isnan(a) ? 1 : 0;
    case Function::kIsFinite: return std::isfinite(a) ? 1 : 0;
    case Function::kErf: return std::erf(a);
    case Function::kErfc: return std::erfc(a);
    case Function::kSin: return std::sin(a);
    case Function::kCos: return std::cos(a);
    case Function::kTan: return std::tan(a);
    case Function::kAsin: return std::asin(a);
    case Function::kAcos: return std::acos(a);
    case Function::kAtan: return std::atan(a);
    case Function::kSinh: return std::sinh(a);
    case Function::kCosh: return std::cosh(a);
    case Function::kAsinh: return std::asinh(a);
    case Function::kAcosh: return std::acosh(a);
    case Function::kAtanh: return std::atanh(a);
    case Function::kLgamma: return LogGamma(a);
    case Function::kAtan2: return std::atan2(a, b);
    case Function::kExp: return std::exp(a);
    case Function::kExpm1: return std::expm1(a);
    case Function::kLog: return std::log(a);
    case Function::kLog1p: return std::log1p(a);
    case Function::kTanh: return std::tanh(a);
    case Function::kSigmoid: {
      const Float small = std::exp(-std::fabs(a));
      return (a < 0 ? small : 1) / (1 + small);
    }
    case Function::kSoftplus: return (a > 0 ? a : 0) + std::log1p(std::exp(-std::fabs(a)));
    case Function::kElu: return a < 0 ? std::expm1(a) : a;
    case Function::kBitwiseAnd:
    case Function::kBitwiseOr:
    case Function::kBitwiseXor: return a;
    // `Apply` has these, for every type.
    case Function::kAdd:
    case Function::kSub:
    case Function::kMul:
    case Function::kMaximum:
    case Function::kMinimum:
    case Function::kEqual:
    case Function::kNotEqual:
    case Function::kLess:
    case Function::kLessEqual:
    case Function::kGreater:
    case Function::kGreaterEqual:
    case Function::kIdentity:
    case Function::kNot:
    case Function::kNeg:
    case Function::kAbs:
    case Function::kSign:
    case Function::kReLU:
    case Function::kCount: break;
  }
  __builtin_unreachable();
}
#pragma GCC diagnostic pop

}  // namespace detail

/// It is always inlined, so that a loop over a known function has no switch.
template <class T>
[[gnu::always_inline]] constexpr T Apply(Function function, T a, T b) {
  using detail::Wrapping;
  switch (function) {
    case Function::kAdd: return static_cast<T>(Wrapping(a) + Wrapping(b));
    case Function::kSub: return static_cast<T>(Wrapping(a) - Wrapping(b));
    case Function::kMul: return static_cast<T>(Wrapping(a) * Wrapping(b));
    case Function::kMaximum: return ((a > b) | IsNaN(a)) ? a : b;
    case Function::kMinimum: return ((a < b) | IsNaN(a)) ? a : b;
    case Function::kEqual: return a == b ? 1 : 0;
    case Function::kNotEqual: return a != b ? 1 : 0;
    case Function::kLess: return a < b ? 1 : 0;
    case Function::kLessEqual: return a <= b ? 1 : 0;
    case Function::kGreater: return a > b ? 1 : 0;
    case Function::kGreaterEqual: return a >= b ? 1 : 0;
    case Function::kIdentity: return a;
    case Function::kNot: return a == 0 ? 1 : 0;
    case Function::kNeg: return static_cast<T>(-Wrapping(a));
    case Function::kAbs:
      if constexpr (std::is_floating_point_v<T>) return std::fabs(a);
      return detail::IsNegative(a) ? static_cast<T>(-Wrapping(a)) : a;
    case Function::kSign: return a > 0 ? 1 : detail::IsNegative(a) ? static_cast<T>(-1) : a;
    case Function::kReLU: return detail::IsNegative(a) ? 0 : a;
    default:
      if constexpr (std::is_integral_v<T>) {
        return detail::ApplyToIntegers(function, a, b);
      } else {
        return detail::ApplyToFloats(function, a, b);
      }
  }
}

static_assert(
    [] {
      for (int i = 0; i < kIntegerFunctionCount; ++i)
        Apply<int64_t>(static_cast<Function>(i), 1, 1);
      return true;
    }(),
    "a function before kDivNoNan needs a case for integers");

/// What reducing no elements of `dtype` with `function` gives, in its working type `W`. For the
/// extremes of floats that is an infinity or, if `is_finite`, the number next to it.
template <class W>
W Neutral(Function function, DType dtype, bool is_finite = false) {
  if (function == Function::kAdd || function == Function::kMul)
    return function == Function::kMul ? 1 : 0;
  const bool is_low = function == Function::kMaximum;
  return Dispatch<kRealOrBool>(dtype, [&]<class T>() {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<W>(
          +(is_low ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max()));
    } else {
      double largest = std::numeric_limits<double>::infinity();
      if constexpr (HalfElement<T>) {
        if (is_finite) largest = T::FromBits(T(largest).bits() - 1);
      } else {
        if (is_finite) largest = std::numeric_limits<T>::max();
      }
      return Convert<W>(is_low ? -largest : largest);
    }
  });
}

}  // namespace sporadic
