#pragma once

#include "algorithms/indices.h"

// The positions of a COO tensor's entries: their checks, their order and their dense offsets.

namespace sporadic::gpu {

/// `size` rows of `rank` coordinates.
struct Coordinates {
  Indices data;
  int64_t size;
  int64_t rank;

  static Coordinates OfVector(Indices positions) { return {positions, positions.size(), 1}; }
  __device__ int64_t operator()(int64_t entry, int64_t axis) const {
    return data[entry * rank + axis];
  }
};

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

/// "{}, {}" for two numbers of a message.
std::string Placeholders(int64_t count);

/// After checking `indices` against `dims`; if those have no rank, only for negatives. A vector is
/// taken as a column.
Coordinates CheckedCoordinates(KernelContext& context, const std::string& name,
                               const Tensor& indices, const Shape& dims);
/// The same for the input `first`, against the shape that follows the values after it.
Coordinates CheckedCoo(KernelContext& context, size_t first = 0);
void CheckCanonical(KernelContext& context, const std::string& name, Coordinates x);

/// The stable order by the first coordinates, which have these `dims`.
Ints SortedOrder(KernelContext& context, Coordinates x, const Shape& dims);

/// A group for each distinct value of those coordinates, ascending, and then empty ones up to the
/// number of entries: so the host need not wait for their count.
struct Runs : Groups {
  Ints starts_before;  ///< For each place in `order`, and the end.
};
Runs FindRuns(KernelContext& context, Coordinates x, const Shape& dims);
/// Without the empty groups. Waits.
Groups Trimmed(KernelContext& context, const Runs& runs);

/// The first `axes` dims.
Shape Leading(const Shape& dims, int64_t axes);
Ints Column(KernelContext& context, Coordinates x, int64_t axis);
/// Gives the rows `entries` of `x` as an int64 output.
void SetRows(KernelContext& context, OutputId output, Coordinates x, Ints entries);

/// Each entry's offset in a dense tensor of `shape`, which is broadcast to its first `axes`.
Ints Offsets(KernelContext& context, Coordinates x, const Shape& shape, int64_t axes);
/// The offset of each element of `shape`, in a tensor with these `strides`.
Ints OffsetsOfAll(KernelContext& context, const Shape& shape, const Shape& strides);

}  // namespace sporadic::gpu
