#pragma once

#include <sporadic/error.h>
#include <sporadic/half.h>

#include <bit>
#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace sporadic {

enum class DType : uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kString,
};

/// The C++ type of one element.
template <DType kDType>
using ElementOf =
    std::tuple_element_t<static_cast<size_t>(kDType),
                         std::tuple<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                                    uint32_t, uint64_t, Float16, BFloat16, float, double,
                                    std::complex<float>, std::complex<double>, std::string>>;

template <class T, DType kCandidate = DType::kBool>
consteval DType DTypeOf() {
  if constexpr (std::is_same_v<T, ElementOf<kCandidate>>) {
    return kCandidate;
  } else {
    static_assert(kCandidate != DType::kString, "no dtype has this element type");
    return DTypeOf<T, static_cast<DType>(static_cast<int>(kCandidate) + 1)>();
  }
}

struct DTypeSet {
  uint32_t bits = 0;  // Public, so that a set can be a template argument.

  constexpr DTypeSet() = default;
  constexpr DTypeSet(DType dtype)  // NOLINT(*-explicit-*): a dtype is a set of one
      : bits(1U << static_cast<int>(dtype)) {}

  constexpr bool contains(DType dtype) const { return (bits & DTypeSet(dtype).bits) != 0; }
  constexpr int size() const { return std::popcount(bits); }
  constexpr DType first() const { return static_cast<DType>(std::countr_zero(bits)); }
};

constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) {
  a.bits |= b.bits;
  return a;
}
constexpr DTypeSet operator|(DType a, DType b) { return DTypeSet(a) | DTypeSet(b); }
constexpr DTypeSet operator-(DTypeSet a, DTypeSet b) {
  a.bits &= ~b.bits;
  return a;
}

namespace dtypes {
inline constexpr DTypeSet kIndex = DType::kInt32 | DType::kInt64;
inline constexpr DTypeSet kSigned = DType::kInt8 | DType::kInt16 | kIndex;
inline constexpr DTypeSet kUnsigned =
    DType::kUInt8 | DType::kUInt16 | DType::kUInt32 | DType::kUInt64;
inline constexpr DTypeSet kInteger = kSigned | kUnsigned;
inline constexpr DTypeSet kHalf = DType::kFloat16 | DType::kBFloat16;
inline constexpr DTypeSet kFloat = kHalf | DType::kFloat32 | DType::kFloat64;
inline constexpr DTypeSet kComplex = DType::kComplex64 | DType::kComplex128;
inline constexpr DTypeSet kReal = kInteger | kFloat;
inline constexpr DTypeSet kNumeric = kReal | kComplex;
inline constexpr DTypeSet kAll = kNumeric | DType::kBool | DType::kString;
}  // namespace dtypes

/// The name that files use, such as "float32".
SPORADIC_API std::string ToString(DType dtype);
/// The members in words, such as "int32 or int64".
SPORADIC_API std::string ToString(DTypeSet set);
SPORADIC_API DType ParseDType(std::string_view name);
/// Bytes per element; for a string, those of its offset.
SPORADIC_API int64_t SizeOf(DType dtype);

/// Calls a template lambda with the element type of `dtype`, instantiating it for `kSet` alone:
/// `Dispatch<dtypes::kFloat>(dtype, [&]<class T>() { ... })`.
template <DTypeSet kSet, class Function>
decltype(auto) Dispatch(DType dtype, const Function& function) {
  if (dtype != kSet.first()) {
    if constexpr (kSet.size() > 1) {
      return Dispatch<kSet - kSet.first()>(dtype, function);
    } else {
      throw Error(ToString(dtype) + " is not supported here");
    }
  }
  return function.template operator()<ElementOf<kSet.first()>>();
}

}  // namespace sporadic
