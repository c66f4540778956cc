#pragma once

#include <sporadic/internal/element.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "text.h"

// The one set of rules by which every format reads, converts and writes numbers.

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

/// A number that was written with a fraction or an exponent, if it can stand for a `dtype`: beyond
/// 2^53 its last digits are already lost to an integer.
Number FromDecimal(double value, DType dtype);
/// Whether it is written as a real number, of any size.
bool IsNumber(std::string_view text);
/// A real number, as exactly as `dtype` needs it.
Number ParseNumber(std::string_view text, DType dtype);

/// One field, or for a complex `T` two.
template <class T>
T ParseElement(Fields& fields, std::string_view what = "the value") {
  if constexpr (ComplexElement<T>) {
    using Real = typename T::value_type;
    return {ParseElement<Real>(fields, "the real part"),
            ParseElement<Real>(fields, "the imaginary part")};
  } else {
    return FromNumber<T>(ParseNumber(fields.Next(what), DTypeOf<T>()));
  }
}

// The shortest text that reads back the same; "nan", "inf" or "-inf" for what is not finite.
void AppendReal(std::string& text, float value);
void AppendReal(std::string& text, double value);

/// What `ParseElement` reads. A bool is 0 or 1.
template <class T>
void AppendElement(std::string& text, T element) {
  if constexpr (ComplexElement<T>) {
    AppendReal(text, element.real());
    AppendReal(text += ' ', element.imag());
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(element);
  } else {
    AppendReal(text, +element);
  }
}

/// `tensor` under the rules of `FromNumber`; a refusal names the element.
Tensor ConvertDType(const Tensor& tensor, DType dtype);

}  // namespace sporadic
