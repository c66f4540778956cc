#pragma once

#include <sporadic/internal/elementwise.h>

#include "definition.h"

namespace sporadic {

inline constexpr TypeRule kRealData{dtypes::kReal, "T"};
inline constexpr TypeRule kFloatData{dtypes::kFloat, "T"};
inline constexpr TypeRule kBoolType{DType::kBool};

/// The dims of `shape` from `begin` up to `end`.
inline Shape DimsOf(const Shape& shape, int64_t begin, int64_t end) {
  return Shape(std::span(shape.begin() + begin, shape.begin() + end));
}
/// `front`, and then the dims of `shape` from `begin` on.
Shape WithTrailingDims(Shape front, const Shape& shape, int64_t begin);

/// The dtype that an attribute names.
DType DTypeAttr(const InferContext& context, const std::string& name, DTypeSet allowed);

/// For an operator whose only output has the shape of its first input.
inline void InferSameShape(InferContext& context) { context.AddOutput(0, context.input(0).shape); }

/// For the maximum or minimum of groups, whose kernels follow a `NanRule`.
inline Primitive WithNanRule(Primitive extreme, std::string_view exception = {}) {
  extreme.details += fmt::format(
      " If `spread_nan` is false, the reduction starts again after each NaN and ignores all "
      "earlier elements, as TensorFlow does on x86-64.{}",
      exception);
  extreme.attrs.push_back(Flag("spread_nan", true));
  return extreme;
}

}  // namespace sporadic
