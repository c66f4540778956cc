#pragma once

#include <sporadic/internal/number.h>

#include <string>
#include <string_view>

#include "text.h"

// The one set of rules by which every format reads and writes numbers.

namespace sporadic {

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

}  // namespace sporadic
