#include <sporadic/internal/message.h>
#include <sporadic/internal/number.h>

namespace sporadic {

void FailToFit(const Number& number, DType dtype) {
  const auto show = []<class T>(T value) { return ElementToString(Tensor::Scalar(value), 0); };
  Fail("{} does not fit {}", std::visit(show, number), dtype);
}

Number ToWhole(const Number& number, DType dtype) {
  const auto to_whole = [&]<class T>(T value) -> Number {
    if constexpr (std::is_integral_v<T>) {
      return value;
    } else {
      const double real = std::real(value);
      if (std::imag(value) != 0 || real != std::trunc(real) || real < -0x1p63 || real >= 0x1p64) {
        FailToFit(number, dtype);
      }
      return real < 0 ? Number(static_cast<int64_t>(real)) : Number(static_cast<uint64_t>(real));
    }
  };
  return std::visit(to_whole, number);
}

Tensor ConvertNumbers(const Tensor& tensor, DType dtype, int64_t& position) {
  using Reader = Number (*)(const void*, int64_t);
  const Reader read = Dispatch<kFixedSizeDTypes>(tensor.dtype(), []<class From>() -> Reader {
    return [](const void* data, int64_t i) { return ToNumber(static_cast<const From*>(data)[i]); };
  });
  Tensor converted = Tensor::Uninitialized(dtype, tensor.shape());
  Dispatch<kFixedSizeDTypes>(dtype, [&]<class To>() {
    const std::span<To> out = converted.mutable_values<To>();
    for (position = 0; position < tensor.size(); ++position)
      out[position] = FromNumber<To>(read(tensor.data(), position));
  });
  return converted;
}

Tensor ConvertDType(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (tensor.size() == 0) return Tensor::Zeros(dtype, tensor.shape());
  if (tensor.dtype() == DType::kString || dtype == DType::kString) {
    Fail("got {}; expected {}", tensor.dtype(), dtype);
  }
  int64_t i = 0;
  const auto place = [&] {
    return tensor.rank() == 0 ? "its value" : "element " + PositionToString(tensor.shape(), i);
  };
  return Within(place, [&] { return ConvertNumbers(tensor, dtype, i); });
}

}  // namespace sporadic
