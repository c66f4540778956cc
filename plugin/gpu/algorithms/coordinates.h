#pragma once

#include "algorithms/indices.h"

namespace sporadic::gpu {

/// Negative, zero or positive, as row i of `a` comes before, with or after row j of `b` in the
/// first `axes`.
__device__ inline int Compare(const Coordinates& a, int64_t i, const Coordinates& b, int64_t j,
                              int64_t axes) {
  for (int64_t d = 0; d < axes; ++d) {
    if (a(i, d) != b(j, d)) return a(i, d) < b(j, d) ? -1 : 1;
  }
  return 0;
}

/// How many rows of the sorted `a` come before row j of `b` in the first `axes`.
__device__ inline int64_t CountBefore(const Coordinates& a, const Coordinates& b, int64_t j,
                                      int64_t axes) {
  return PartitionPoint(0, a.size, [&](int64_t i) { return Compare(a, i, b, j, axes) < 0; });
}

/// Coordinate `axis` of the element at a row-major `offset`, given the `dims` and their `strides`.
struct Unravel {
  Unravel(KernelContext& context, const Shape& shape);
  __device__ int64_t operator()(int64_t offset, int64_t axis) const {
    return strides[axis] == 0 ? 0 : offset / strides[axis] % dims[axis];
  }

  Ints dims;
  Ints strides;
};

}  // namespace sporadic::gpu
