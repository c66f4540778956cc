#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

// The logarithms of TensorFlow's builds for x86-64, which have AVX and no FMA. Eigen evaluates a
// rational function for whole vectors, and calls the C library for the elements that are left.
// Each product is rounded before it is added, so host code needs -ffp-contract=off.

namespace sporadic::eigen {

/// How many of `size` elements fill whole vectors.
template <class T>
constexpr int64_t InVectors(int64_t size) {
  return size - size % static_cast<int64_t>(32 / sizeof(T));
}

/// Eigen has no vector form of log(1 + x) for float64.
template <class T>
constexpr int64_t LogsInVectors(int64_t size, bool plus_one) {
  return plus_one && std::is_same_v<T, double> ? 0 : InVectors<T>(size);
}

template <class T>
constexpr T MulThenAdd(T a, T b, std::type_identity_t<T> c) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, float>) return __fmul_rn(a, b) + c;
  return __dmul_rn(a, b) + c;
#else
  return a * b + c;
#endif
}

template <class T>
constexpr T Quadratic(T x, T a, T b, T c) {
  return MulThenAdd(MulThenAdd(a, x, b), x, c);
}

/// log(1 + x), where 1 + x is between the square roots of 1/2 and of 2.
constexpr float LogNearOne(float x) {
  const float p = Quadratic(x, 0.18256296349849254F, 1.F, 1.F);
  const float q = Quadratic(x, 0.049616247954120038F, 0.5992324959082352F, 1.5F);
  return x * p / MulThenAdd(x, q, 1);
}

/// The same, with the coefficients of Cephes.
constexpr double LogNearOne(double x) {
  const double square = x * x;
  const double cube = square * x;
  const double p = MulThenAdd(
      Quadratic(x, 1.01875663804580931796e-4, 0.497494994976747001425, 4.70579119878881725854),
      cube, Quadratic(x, 14.4989225341610930846, 17.9368678507819816313, 7.70838733755885391666));
  const double q = MulThenAdd(
      Quadratic(x, 1.0, 11.2873587189167450590, 45.2279145837532221105), cube,
      Quadratic(x, 82.9875266912776603211, 71.1544750618563894466, 23.1251620126765340583));
  return x + MulThenAdd(-0.5, square, p * cube / q);
}

/// It has no branch, so that loops over it vectorise.
template <class T>
[[gnu::always_inline]] constexpr T VectorLog(T x) {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<std::is_same_v<T, float>, uint32_t, uint64_t>;
  constexpr int kFractionBits = Limits::digits - 1;
  const auto bits = std::bit_cast<Bits>(x);
  const auto exponent = static_cast<int32_t>(bits >> kFractionBits) + Limits::min_exponent - 1;
  const T fraction = std::bit_cast<T>((bits & ((Bits{1} << kFractionBits) - 1)) |
                                      std::bit_cast<Bits>(static_cast<T>(0.5)));
  const bool is_low = fraction < std::numbers::sqrt2_v<T> / 2;
  const T y = MulThenAdd(static_cast<T>(exponent - (is_low ? 1 : 0)), std::numbers::ln2_v<T>,
                         LogNearOne(fraction - 1 + (is_low ? fraction : 0)));
  const T of_positive = x <= Limits::max() ? y : x;
  const T of_normal = x < 0 ? Limits::quiet_NaN() : of_positive;
  return std::fabs(x) < Limits::min() ? -Limits::infinity() : of_normal;
}

template <class T>
[[gnu::always_inline]] constexpr T VectorLog1p(T x) {
  const T sum = x + 1;
  const T log = VectorLog(sum);
  const T corrected = x * (log / (sum - 1));
  return ((sum == 1) | (sum == log)) ? x : corrected;
}

template <class T>
constexpr T ScalarLog(T x, bool plus_one) {
  if (plus_one) return std::log1p(x);
  return std::log(std::fabs(x) < std::numeric_limits<T>::min() ? 0 : x);
}

}  // namespace sporadic::eigen
