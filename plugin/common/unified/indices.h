#pragma once

#include <string_view>

#include "primitives.h"

// Index vectors and COO positions: their checks, their order and their dense offsets. What is
// marked "per device" is defined in the device's `algorithms/`. What "waits" makes the host wait
// for a GPU. On the CPU, a check reports the first fault.

namespace sporadic::SPORADIC_DEVICE {

/// Refuses the run for the first i in [0, count) that `is_bad`. `describe(i, numbers)` gives a
/// number for each "{}" of `message`.
template <class IsBad, class Describe>
void Check(KernelContext& context, int64_t count, IsBad is_bad, std::string_view message,
           Describe describe) {
  if (const Finding bad = FindFirst(context, 0, count, is_bad))
    RefuseAt(context, bad, message, describe);
}

/// Stands for several checks if the run `IsHasty`, and says so. `is_bad` holds for some i in
/// [0, count) wherever one of them would refuse.
template <class IsBad>
bool Screened(KernelContext& context, int64_t count, IsBad is_bad) {
  if (IsHasty(context)) FindFirst(context, 0, count, is_bad);
  return IsHasty(context);
}

/// The first i in [begin, end] for which `is_before(i)` does not hold, as it does for all before.
template <class IsBefore>
__device__ int64_t PartitionPoint(int64_t begin, int64_t end, const IsBefore& is_before) {
  while (begin < end) {
    const int64_t middle = begin + (end - begin) / 2;
    if (is_before(middle)) {
      begin = middle + 1;
    } else {
      end = middle;
    }
  }
  return begin;
}

/// How many of the ascending `elements` are below `value`.
__device__ inline int64_t CountBelow(const Indices& elements, int64_t value) {
  return PartitionPoint(0, elements.size(), [&](int64_t i) { return elements[i] < value; });
}

__device__ inline bool IsOutside(int64_t index, int64_t limit) {
  return static_cast<uint64_t>(index) >= static_cast<uint64_t>(limit);
}

/// Whether `CheckPointers` would refuse because of element i.
__device__ inline bool IsBadPointer(const Indices& pointers, int64_t i, int64_t entries) {
  const bool is_bad_start = i == 0 ? pointers[0] != 0 : pointers[i] < pointers[i - 1];
  return is_bad_start || (i == pointers.size() - 1 && pointers[i] != entries);
}

/// Whether `CheckedRows` would refuse because of pointer i or column i.
__device__ inline bool IsBadInPattern(const Indices& pointers, const Indices& columns,
                                      int64_t width, int64_t i) {
  return (i < pointers.size() && IsBadPointer(pointers, i, columns.size())) ||
         (i < columns.size() && IsOutside(columns[i], width));
}

inline Indices IndexInput(const KernelContext& context, size_t index) {
  return {InputName(context, index), context.input(index)};
}

/// Gives an int32 or int64 output of `element(i)`, as `WriteIndices` writes it.
template <class Element>
void SetIndices(KernelContext& context, size_t output, const Shape& shape, Element element) {
  WriteIndices(context, context.node().primitive->outputs[output].name,
               context.AllocateOutput(output, shape), element);
}

/// 0, 1, 2...
Span<int64_t> Iota(KernelContext& context, int64_t count);
/// The elements as int64: their own memory, if they are that already.
Ints AsInt64(KernelContext& context, const Indices& indices);
/// The elements as int64, in scratch memory that the caller may write. Per device.
Span<int64_t> Widen(KernelContext& context, const Indices& indices);

/// The first element outside [0, limit). Per device.
Finding FindOutside(KernelContext& context, const Indices& indices, int64_t limit);
/// The first element below its predecessor. Per device.
Finding FindDecrease(KernelContext& context, const Indices& indices);

/// Refuses an element outside [0, limit).
void CheckInRange(KernelContext& context, const Indices& indices, Bound bound);
/// Also refuses an element below its predecessor.
void CheckSortedInRange(KernelContext& context, const Indices& ids, Bound bound);
/// Refuses row pointers unless they rise from 0 to `entries` and never fall. There is at least one.
void CheckPointers(KernelContext& context, const Indices& pointers, int64_t entries);
/// The same, and gives them as int64.
Pointers CheckedPointers(KernelContext& context, const Indices& pointers, int64_t entries);
/// The same, and then refuses `columns` outside `bound`.
Pointers CheckedRows(KernelContext& context, Indices pointers, Indices columns, Bound bound);
/// The `rows + 1` pointers that group `ids`, which are sorted and in [0, rows). Per device.
Pointers PointersOfSorted(KernelContext& context, const Indices& ids, int64_t rows);

/// A permutation: `order[i]` is the item that comes i-th. By default, the identity.
struct Order {
  Ints positions = {};

  __host__ __device__ bool is_identity() const { return positions.empty(); }
  __device__ int64_t operator[](int64_t i) const { return is_identity() ? i : positions[i]; }
  /// The positions in memory, even the `count` of the identity.
  Ints Spelled(KernelContext& context, int64_t count) const {
    return is_identity() ? Ints(Iota(context, count)) : positions;
  }
};

/// `first`, and then `second` applied to its result.
Order Compose(KernelContext& context, Order first, Order second);

struct Sorted {
  Ints keys;
  Order order;
};

/// Stably sorts `keys`, which are not negative and have at most `key_bits`. It may overwrite them.
/// Per device.
Sorted SortKeys(KernelContext& context, Span<int64_t> keys, int key_bits);

/// Group g has the items `order[i]`, for i from `pointers[g]` up to `pointers[g + 1]`, ascending.
struct Groups {
  Pointers pointers;
  Order order;

  __host__ __device__ int64_t size() const { return std::ssize(pointers) - 1; }
  __device__ int64_t length(int64_t group) const { return pointers[group + 1] - pointers[group]; }
  /// These need a group that is not empty.
  __device__ int64_t first(int64_t group) const { return order[pointers[group]]; }
  __device__ int64_t last(int64_t group) const { return order[pointers[group + 1] - 1]; }
};

/// A group for each number in [0, count), where all `keys` are. It may overwrite them.
Groups GroupByKey(KernelContext& context, Span<int64_t> keys, int64_t count);
/// The same, less the items whose key is `count`.
Groups GroupKept(KernelContext& context, Span<int64_t> keys, int64_t count);
/// A group for each number in [0, count), of the elements of an input that are that number. Per
/// device.
Groups GroupIds(KernelContext& context, const Tensor& ids, int64_t count);
/// The first item of each group, none of which is empty.
Span<int64_t> FirstItems(KernelContext& context, const Groups& groups);

/// `size` rows of `rank` coordinates.
struct Coordinates {
  Ints elements;
  int64_t size;
  int64_t rank;

  static Coordinates OfVector(Ints positions) { return {positions, std::ssize(positions), 1}; }
  __device__ int64_t operator()(int64_t entry, int64_t axis) const {
    return elements[entry * rank + axis];
  }
  /// These two are unchecked, for the CPU's loops.
  const int64_t* data() const { return elements.data(); }
  const int64_t* operator[](int64_t entry) const { return data() + entry * rank; }
};

/// The first `axes` dims.
inline Shape Leading(const Shape& dims, int64_t axes) {
  return Shape(std::span(dims.begin(), axes));
}

/// Calls `function(rank)`, with a compile-time rank for a matrix, so that loops over it unroll.
template <class Function>
auto DispatchRank(int64_t rank, const Function& function) {
  return rank == 2 ? function(std::integral_constant<int64_t, 2>()) : function(rank);
}

/// Gives a message the coordinates of the element at a row-major `offset`.
__device__ inline void NotePosition(Numbers numbers, Ints dims, int64_t offset) {
  int64_t stride = 1;
  for (int64_t d = 0; d < std::ssize(dims); ++d) stride *= dims[d];
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    stride /= dims[d];
    numbers(offset / stride % dims[d]);
  }
}

/// `indices` as int64 rows, after checking them against `dims`; if those have no rank, only for
/// negatives. A vector is taken as a column.
Coordinates CheckedCoordinates(KernelContext& context, std::string_view name, const Tensor& indices,
                               const Shape& dims);
/// The same for the input `first`, against the shape that follows the values after it.
Coordinates CheckedCoo(KernelContext& context, size_t first = 0);
/// Per device.
void CheckInside(KernelContext& context, std::string_view name, Coordinates x, const Shape& dims);

/// The first row that does not come after its predecessor in row-major order. Per device.
Finding FindNonCanonical(KernelContext& context, Coordinates x);
void CheckCanonical(KernelContext& context, std::string_view name, Coordinates x);

/// The stable order by the first coordinates, which have these `dims`. Per device.
Order SortedOrder(KernelContext& context, Coordinates x, const Shape& dims);
/// In that order, a group for each distinct value of those coordinates. Waits. Per device.
Groups FindRuns(KernelContext& context, Coordinates x, const Shape& dims);
/// The same without the wait: empty groups may follow. Per device.
Groups FindPaddedRuns(KernelContext& context, Coordinates x, const Shape& dims);

/// One coordinate of each entry, in `order`.
Span<int64_t> Column(KernelContext& context, Coordinates x, int64_t axis, Order order = {});
/// Writes the rows `order[i]`, for i in [0, count), less `origin` if it has dims. Per device.
void CopyRows(KernelContext& context, Coordinates x, Order order, int64_t count, Span<int64_t> out,
              const Shape& origin = {});
/// The same, as an output.
void SetRows(KernelContext& context, OutputId output, Coordinates x, Order order, int64_t count,
             const Shape& origin = {});

/// The sum of each entry's first coordinates, times `strides`.
Span<int64_t> Offsets(KernelContext& context, Coordinates x, const Shape& strides);
/// The row-major offset of each entry's first coordinates in `dims`, whose product must fit.
Span<int64_t> RowMajorOffsets(KernelContext& context, Coordinates x, const Shape& dims);
/// For each element of `shape`, in row-major order, the sum of its coordinates times the host's
/// `strides`. Per device.
Span<int64_t> OffsetsOfAll(KernelContext& context, const Shape& shape, const int64_t* strides);

}  // namespace sporadic::SPORADIC_DEVICE
