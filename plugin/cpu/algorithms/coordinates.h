#pragma once

#include <sporadic/kernel.h>

#include <string_view>

#include "algorithms/radix_sort.h"

// The positions of a COO tensor's entries: their checks, their order and their dense offsets.

namespace sporadic::cpu {

/// `size` rows of `rank` coordinates, each in [0, its dim).
struct Coordinates {
  const int64_t* data;
  int64_t size;
  int64_t rank;
  Shape dims;  ///< Of unknown rank where the operator gets no shape.

  static Coordinates OfVector(std::span<const int64_t> positions, int64_t dim) {
    return {positions.data(), std::ssize(positions), 1, {dim}};
  }
  const int64_t* operator[](int64_t entry) const { return data + entry * rank; }
};

/// Calls `function(rank)`, with a compile-time rank for a matrix, so that loops over it unroll.
template <class Function>
auto WithRank(int64_t rank, const Function& function) {
  return rank == 2 ? function(std::integral_constant<int64_t, 2>()) : function(rank);
}

/// Whether `a` comes before `b` in row-major order, over the first `axes`; `if_equal` if neither
/// does. As a subtraction with borrow, it has no branch that depends on the data.
inline bool IsBefore(const int64_t* a, const int64_t* b, auto axes, bool if_equal = false) {
  int64_t borrow = if_equal ? -1 : 0;
  for (int64_t d = axes - 1; d >= 0; --d) borrow = (a[d] - b[d] + borrow) >> 63;
  return borrow != 0;
}

/// `indices` as int64 rows, after checking them against `dims`; if those have no rank, only for
/// negatives. A vector is taken as a column.
Coordinates CheckedCoordinates(KernelContext& context, std::string_view name, const Tensor& indices,
                               Shape dims);
/// The same for the input `first`, against the shape that follows the values after it.
Coordinates CheckedCoo(KernelContext& context, size_t first = 0);

/// Canonical rows ascend strictly in row-major order.
bool IsCanonical(const KernelContext& context, const Coordinates& x);
void CheckCanonical(const KernelContext& context, std::string_view name, const Coordinates& x);

/// The stable order by the first `axes` coordinates.
Order SortedOrder(KernelContext& context, const Coordinates& x, int64_t axes);
/// In that order, a group for each distinct value of those coordinates.
Groups FindRuns(KernelContext& context, const Coordinates& x, int64_t axes);

/// One coordinate of each entry, in `order`.
std::span<int64_t> Column(KernelContext& context, const Coordinates& x, int64_t axis,
                          Order order = {});
/// Writes the rows `order[i]`, for i in [0, count), less `origin` if there is one.
void CopyRows(const KernelContext& context, const Coordinates& x, Order order, int64_t count,
              int64_t* out, const int64_t* origin = nullptr);

/// The sum of each entry's first coordinates, times `strides`.
std::span<int64_t> Offsets(KernelContext& context, const Coordinates& x, const Shape& strides);
/// The row-major offset of each entry's first `axes` coordinates, whose dims' product must fit.
std::span<int64_t> LeadingOffsets(KernelContext& context, const Coordinates& x, int64_t axes);
/// For each element of `shape`, in row-major order, the sum of its coordinates times `strides`.
std::span<int64_t> OffsetsOfAll(KernelContext& context, const Shape& shape, const int64_t* strides);

}  // namespace sporadic::cpu
