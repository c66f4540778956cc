#include "numbers.h"

#include <sporadic/internal/element.h>

namespace sporadic::kit {

bool IsFinite(const Tensor& tensor) {
  return !HoldsFloats(tensor) ||
         std::ranges::all_of(NumbersOf(tensor), [](Number x) { return std::isfinite(x.real()); });
}

Numbers NumbersOf(const Tensor& tensor) {
  Numbers numbers(tensor.size());
  Dispatch<kFixedSizeDTypes>(tensor.dtype(), [&]<class T>() {
    std::ranges::transform(tensor.values<T>(), numbers.begin(), [](T x) {
      if constexpr (ComplexElement<T>) {
        return Number(x);
      } else {
        return Number(static_cast<double>(x));
      }
    });
  });
  return numbers;
}

Tensor TensorOf(const Numbers& numbers, DType dtype, const Shape& shape) {
  Tensor tensor = Tensor::Uninitialized(dtype, {std::ssize(numbers)});
  Dispatch<kFixedSizeDTypes>(dtype, [&]<class T>() {
    std::ranges::transform(numbers, tensor.mutable_values<T>().begin(), [](Number x) {
      if constexpr (ComplexElement<T>) {
        return T(x);
      } else if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(std::abs(x.real()) < 0x1p63 ? static_cast<int64_t>(x.real()) : 0);
      } else {
        return static_cast<T>(x.real());
      }
    });
  });
  return tensor.Reshape(shape);
}

Tensor Converted(const Tensor& tensor, DType dtype) {
  return tensor.dtype() == dtype ? tensor : TensorOf(NumbersOf(tensor), dtype, tensor.shape());
}

DType Widest(DType dtype) {
  if (dtypes::kComplex.contains(dtype)) return DType::kComplex128;
  return dtypes::kFloat.contains(dtype) ? DType::kFloat64 : dtype;
}

Ints IntsOf(const Tensor& tensor) {
  return Dispatch<dtypes::kIndex>(tensor.dtype(), [&]<class T>() {
    const std::span<const T> values = tensor.values<T>();
    return Ints(values.begin(), values.end());
  });
}

Tensor TensorOf(const Ints& ints, DType dtype, const Shape& shape) {
  return Dispatch<dtypes::kIndex>(dtype, [&]<class T>() {
    return Tensor::Of(std::vector<T>(ints.begin(), ints.end()), shape);
  });
}

double EpsilonOf(DType dtype) {
  switch (dtype) {
    case DType::kBFloat16: return 0x1p-7;
    case DType::kFloat16: return 0x1p-10;
    case DType::kFloat32:
    case DType::kComplex64: return 0x1p-23;
    default: return 0x1p-52;
  }
}

}  // namespace sporadic::kit
