#pragma once

#include <sporadic/kernel.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

// The host's arithmetic on sizes and shapes, which the kernels of every device need.

namespace sporadic {

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

/// The bits that the numbers below `limit` take.
constexpr int BitsBelow(int64_t limit) {
  return limit < 2 ? 0 : static_cast<int>(std::bit_width(static_cast<uint64_t>(limit - 1)));
}

inline const std::string& InputName(const KernelContext& context, size_t index) {
  return context.node().primitive->inputs[index].name;
}

template <class T>
const T& AttrOf(const KernelContext& context, std::string_view name) {
  return std::get<T>(context.node().attrs.find(name)->second);
}

/// The dims that a host vector holds.
inline Shape DimsIn(const Tensor& vector) {
  Shape dims;
  for (int64_t d = 0; d < vector.size(); ++d) dims.push_back(vector.integer(d));
  return dims;
}

/// Gives `dims` as an int64 output on the host.
inline void SetDims(KernelContext& context, OutputId output, const Shape& dims) {
  Tensor& vector = context.AllocateOutput(output, {dims.rank()});
  std::copy(dims.begin(), dims.end(), static_cast<int64_t*>(vector.mutable_data()));
}

/// The strides of a dense tensor of `shape` that is broadcast to `rank`: 0 where it is stretched.
inline Shape BroadcastStrides(const Shape& shape, int64_t rank) {
  Shape strides = Shape::Unknown(rank);
  uint64_t stride = 1;  // It may wrap in a shape without elements, whose strides are never used.
  for (int64_t d = rank - 1, own = shape.rank() - 1; d >= 0; --d, --own) {
    const int64_t dim = own >= 0 ? shape[own] : 1;
    strides[d] = dim == 1 ? 0 : static_cast<int64_t>(stride);
    stride *= dim;
  }
  return strides;
}

}  // namespace sporadic
