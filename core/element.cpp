#include <sporadic/internal/element.h>
#include <sporadic/internal/message.h>

namespace sporadic {

std::string ElementToString(const Tensor& tensor, int64_t i) {
  if (tensor.dtype() == DType::kString) return Excerpt(tensor.string(i));
  return Dispatch<kFixedSizeDTypes>(tensor.dtype(), [&]<class T>() {
    const T element = tensor.values<T>()[i];
    if constexpr (ComplexElement<T>) {
      return fmt::format("{}{:+}i", element.real(), element.imag());
    } else if constexpr (HalfElement<T>) {
      return fmt::format("{}", static_cast<float>(element));
    } else {
      return fmt::format("{}", element);
    }
  });
}

std::string PositionToString(const Shape& shape, int64_t i) {
  Shape position = shape;
  for (int64_t axis = shape.rank() - 1; axis >= 0; --axis) {
    position[axis] = i % shape[axis];
    i /= shape[axis];
  }
  return ToString(position);
}

std::string ToString(const Tensor& tensor) {
  constexpr int64_t kShown = 8;
  if (!tensor.defined()) return "undefined";
  std::vector<std::string> elements;
  for (int64_t i = 0; i < std::min(tensor.size(), kShown); ++i) {
    elements.push_back(ElementToString(tensor, i));
  }
  if (tensor.size() > kShown) elements.emplace_back("...");
  return fmt::format("{}{} {{{}}}", tensor.dtype(), tensor.shape(), fmt::join(elements, ", "));
}

}  // namespace sporadic
