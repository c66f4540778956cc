#pragma once

#include <sporadic/graph.h>

#include <concepts>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace sporadic {

/// What a builder function takes for a tensor: a value, a `Tensor`, or a literal, which is a
/// number, a string or a list. A literal becomes a constant of the dtype that the operator needs
/// there. It may round to a float; any other change of its value is refused.
class SPORADIC_API ValueLike {
 public:
  // NOLINTBEGIN(*-explicit-*)
  /// An empty list or, for an optional input, nothing.
  ValueLike() : ValueLike(Tensor::Zeros(DType::kInt64, {0}), Kind::kBraces) {}
  ValueLike(Value value) : value_(value) {}
  /// It keeps its dtype.
  ValueLike(Tensor tensor) : ValueLike(std::move(tensor), Kind::kTensor) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  ValueLike(T number) : ValueLike(Literal(Tensor::Scalar<Held<T>>(number))) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  ValueLike(const std::vector<T>& numbers)
      : ValueLike(Literal(Tensor::Of<Held<T>>({numbers.begin(), numbers.end()}))) {}
  ValueLike(const std::string& text) : ValueLike(Literal(Tensor::Scalar(text))) {}
  ValueLike(const char* text) : ValueLike(std::string(text)) {}
  /// Lists may nest. One with values in it, such as `{x.size(0), 8}`, is their `Stack`.
  ValueLike(std::initializer_list<ValueLike> elements);
  // NOLINTEND(*-explicit-*)

  /// Makes the elements of `tensor` a literal, whose dtype may yet change.
  static ValueLike Literal(Tensor tensor) { return ValueLike(std::move(tensor), Kind::kLiteral); }

 private:
  friend class LiteralNodes;
  enum class Kind : uint8_t { kValue, kTensor, kLiteral, kBraces };

  template <class T>
  using Held = std::conditional_t<
      std::same_as<T, bool> || std::same_as<T, float>, T,
      std::conditional_t<std::floating_point<T>, double,
                         std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>>;

  ValueLike(Tensor tensor, Kind kind);

  Kind kind_ = Kind::kValue;
  Value value_;
  std::shared_ptr<const Tensor> tensor_;
};

}  // namespace sporadic
