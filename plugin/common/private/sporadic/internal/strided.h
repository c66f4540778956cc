#pragma once

#include <sporadic/kernel.h>
#include <sporadic/ops/array.h>

namespace sporadic {

/// A walk over a tensor's buffer, which gives the elements of another in row-major order. It has at
/// least one dim and one element, and as few dims as can describe it.
struct Strided {
  Shape dims;
  Shape strides;
  int64_t offset = 0;

  bool is_contiguous() const { return dims.rank() == 1 && strides[0] == 1; }
};

/// `to` has elements.
SPORADIC_API Strided BroadcastView(const Shape& from, const Shape& to);

/// The operators whose result is such a walk over their first input.
inline constexpr const PrimitivePtr* kStridedOperators[] = {
    &kPrimTranspose, &kPrimBroadcastTo, &kPrimTile, &kPrimSlice, &kPrimStridedSlice};
/// The walk of one of those, whose result has elements.
SPORADIC_API Strided ViewOf(const KernelContext& context);
/// The same from `shape` to `result`, where `input(i)` gives the other inputs.
SPORADIC_API Strided ViewOf(const CNode& node, const Shape& shape, const Shape& result,
                            const std::function<const Tensor&(size_t)>& input);

}  // namespace sporadic
