#pragma once

#include <sporadic/internal/element.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <utility>
#include <variant>

// The one set of rules by which a number of a file or a program takes a dtype.

namespace sporadic {

/// Holds an element of any numeric dtype exactly.
using Number = std::variant<int64_t, uint64_t, double, std::complex<double>>;

template <class T>
Number ToNumber(T element) {
  if constexpr (ComplexElement<T>) {
    return std::complex<double>(element);
  } else if constexpr (std::is_unsigned_v<T>) {
    return uint64_t{element};
  } else if constexpr (std::is_integral_v<T>) {
    return int64_t{element};
  } else {
    return double{element};
  }
}

[[noreturn]] void FailToFit(const Number& number, DType dtype);
/// As an int64 or uint64. Refuses a number that neither holds, naming `dtype`.
Number ToWhole(const Number& number, DType dtype);

/// Rounds to a float or complex `T`. Refuses overflow, and any other change of value.
template <class T>
T FromNumber(const Number& number) {
  if constexpr (ComplexElement<T>) {
    using Real = typename T::value_type;
    const auto* both = std::get_if<std::complex<double>>(&number);
    if (both == nullptr) return FromNumber<Real>(number);
    return {FromNumber<Real>(both->real()), FromNumber<Real>(both->imag())};
  } else if constexpr (std::is_integral_v<T>) {
    const Number whole =
        std::holds_alternative<int64_t>(number) ? number : ToWhole(number, DTypeOf<T>());
    const auto narrow = [&](auto value) {
      if (std::cmp_less(value, +std::numeric_limits<T>::min()) ||
          std::cmp_greater(value, +std::numeric_limits<T>::max())) {
        FailToFit(number, DTypeOf<T>());
      }
      return static_cast<T>(value);
    };
    const auto* is_signed = std::get_if<int64_t>(&whole);
    return is_signed != nullptr ? narrow(*is_signed) : narrow(std::get<uint64_t>(whole));
  } else {
    const auto round = [&](auto value) {
      if (std::imag(value) != 0) FailToFit(number, DTypeOf<T>());
      T rounded;
      if constexpr (std::is_integral_v<decltype(value)> && !HalfElement<T>) {
        rounded = static_cast<T>(value);
      } else {
        rounded = static_cast<T>(std::real(value));
      }
      if (std::isinf(double{rounded}) && !std::isinf(std::real(value))) {
        FailToFit(number, DTypeOf<T>());
      }
      return rounded;
    };
    return std::visit(round, number);
  }
}

}  // namespace sporadic
