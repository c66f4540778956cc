#pragma once

#include <sporadic/internal/element.h>

#include <cmath>
#include <cstdint>
#include <type_traits>

// How every device sums.

namespace sporadic {

/// The dtypes that sums are instantiated for. A signed integer wraps exactly as its unsigned twin.
inline constexpr DTypeSet kSummedDTypes = dtypes::kNumeric - dtypes::kSigned;

constexpr DType SummedAs(DType dtype) {
  switch (dtype) {
    case DType::kInt8: return DType::kUInt8;
    case DType::kInt16: return DType::kUInt16;
    case DType::kInt32: return DType::kUInt32;
    case DType::kInt64: return DType::kUInt64;
    default: return dtype;
  }
}

/// The type in which elements are weighted and summed: at least 32 bits wide.
template <class T>
using Accumulator =
    std::conditional_t<HalfElement<T>, float, std::conditional_t<(sizeof(T) < 4), uint32_t, T>>;

/// The type of an intermediate result, which must not be rounded to 16 bits.
template <class T>
using Unrounded = std::conditional_t<HalfElement<T>, float, T>;

/// What a sum of floats is divided by, given the number of its terms.
enum class Divisor : uint8_t { kOne, kCount, kSqrtCount };

template <class Float>
constexpr Float DivisorValue(Divisor divisor, int64_t terms) {
  if (divisor == Divisor::kOne || terms < 2) return 1;
  const auto count = static_cast<Float>(terms);
  return divisor == Divisor::kCount ? count : std::sqrt(count);
}

template <class Sum>
constexpr Sum Divide(Sum sum, Divisor divisor, int64_t terms) {
  if constexpr (std::is_floating_point_v<Sum>) {
    if (divisor != Divisor::kOne) return sum / DivisorValue<Sum>(divisor, terms);
  }
  return sum;
}

}  // namespace sporadic
