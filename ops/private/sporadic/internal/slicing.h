#pragma once

#include <sporadic/primitive.h>
#include <sporadic/tensor.h>

namespace sporadic {

/// For each dim of a tensor: `counts` positions, from `firsts` on, `steps` apart.
struct Slicing {
  Shape firsts;
  Shape steps;
  Shape counts;
  Shape result;  ///< The counts, with dims of 1 added and dropped.
};

/// The bounds of a `StridedSlice`. During inference, a tensor may be undefined.
struct SliceBounds {
  const Tensor& begin;
  const Tensor& end;
  const Tensor& strides;
  int64_t length;
};

/// `shape` has a rank. Where a dim or a bound is unknown, so may be the count.
SPORADIC_API Slicing ResolveStridedSlice(const Shape& shape, const SliceBounds& bounds,
                                         const Attrs& masks);

}  // namespace sporadic
