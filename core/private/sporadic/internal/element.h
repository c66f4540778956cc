#pragma once

#include <sporadic/tensor.h>

#include <complex>
#include <string>

namespace sporadic {

template <class T>
concept HalfElement = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <class T>
concept ComplexElement =
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// The dtypes whose elements `Tensor::values` can view.
inline constexpr DTypeSet kFixedSizeDTypes = dtypes::kAll - DType::kString;

/// Element `i` of a host tensor, for people to read.
std::string ElementToString(const Tensor& tensor, int64_t i);
/// The place of element `i`, such as "[2, 0]".
std::string PositionToString(const Shape& shape, int64_t i);

/// `tensor` in `dtype`. Floats may round; any other change of a value is refused, by its position.
Tensor ConvertDType(const Tensor& tensor, DType dtype);
/// The same between numbers, for a caller that names the place: `position` stops at the culprit.
SPORADIC_API Tensor ConvertNumbers(const Tensor& tensor, DType dtype, int64_t& position);

}  // namespace sporadic
