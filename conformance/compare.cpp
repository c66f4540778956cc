#include <sporadic/conformance.h>
#include <sporadic/internal/element.h>
#include <sporadic/internal/message.h>

#include <cmath>

namespace sporadic {
namespace {

struct Tolerance {
  double relative;
  double absolute;
};

Tolerance ToleranceOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return {1e-2, 1e-2};
    case DType::kBFloat16: return {4e-2, 4e-2};
    case DType::kFloat32:
    case DType::kComplex64: return {1e-4, 1e-5};
    default: return {1e-10, 1e-12};
  }
}

bool IsClose(double got, double want, double magnitude, Tolerance tolerance) {
  if (std::isnan(want)) return std::isnan(got);
  if (std::isinf(want) || std::isinf(got)) return got == want;
  // The other part of a complex number may be infinite or NaN, which must not excuse this one.
  if (!std::isfinite(magnitude)) magnitude = std::abs(want);
  return std::abs(got - want) <= tolerance.absolute + tolerance.relative * magnitude;
}

template <class T>
bool Matches(const Tensor& got_tensor, const Tensor& want_tensor, int64_t i) {
  if constexpr (std::is_same_v<T, std::string>) {
    return got_tensor.string(i) == want_tensor.string(i);
  } else if constexpr (std::is_integral_v<T>) {
    return got_tensor.values<T>()[i] == want_tensor.values<T>()[i];
  } else {
    const std::complex<double> got(+got_tensor.values<T>()[i]);
    const std::complex<double> want(+want_tensor.values<T>()[i]);
    const Tolerance tolerance = ToleranceOf(DTypeOf<T>());
    return IsClose(got.real(), want.real(), std::abs(want), tolerance) &&
           IsClose(got.imag(), want.imag(), std::abs(want), tolerance);
  }
}

}  // namespace

std::optional<std::string> Mismatch(const Tensor& got, const Tensor& want) {
  if (got.dtype() != want.dtype() || got.shape() != want.shape()) {
    return fmt::format("got {}{}; expected {}{}", got.dtype(), got.shape(), want.dtype(),
                       want.shape());
  }
  return Dispatch<dtypes::kAll>(want.dtype(), [&]<class T>() -> std::optional<std::string> {
    for (int64_t i = 0; i < want.size(); ++i) {
      if (Matches<T>(got, want, i)) continue;
      return fmt::format("element {} is {}; expected {}", PositionToString(want.shape(), i),
                         ElementToString(got, i), ElementToString(want, i));
    }
    return std::nullopt;
  });
}

}  // namespace sporadic
