#pragma once

#include <string>

#include "algorithms/loops.h"

// Index vectors: their checks, in the words of the CPU's, and their sorting.

namespace sporadic::gpu {

/// An exclusive upper limit for indices, and what it is, such as "the rows of x".
struct Bound {
  int64_t limit;
  std::string meaning;
};

inline std::string ElementName(const std::string& list, size_t k) {
  return list + "[" + std::to_string(k) + "]";
}

__device__ inline bool IsOutside(int64_t index, int64_t limit) {
  return static_cast<uint64_t>(index) >= static_cast<uint64_t>(limit);
}

/// For a position and its element.
std::string OutsideMessage(const std::string& name, const Bound& bound);
/// For a position and its element, and then those before them.
std::string DecreaseMessage(const std::string& name);

void CheckInRange(KernelContext& context, const std::string& name, Indices indices,
                  const Bound& bound);
void CheckSortedInRange(KernelContext& context, const std::string& name, Indices ids,
                        const Bound& bound);
/// They rise from 0 to `entries`, and never fall. There is at least one.
void CheckPointers(KernelContext& context, const std::string& name, Indices pointers,
                   int64_t entries);

/// Waits.
int64_t ReadIndex(KernelContext& context, Indices indices, int64_t i);
/// Waits.
int64_t LongestRow(KernelContext& context, Indices pointers);
/// 0, 1, 2...
Ints Iota(KernelContext& context, int64_t count);
/// The `rows + 1` pointers that group sorted `ids`.
Ints PointersOfSorted(KernelContext& context, Indices ids, int64_t rows);

struct Sorted {
  Ints keys;
  Ints values;
};
/// Stably, by keys of at most `bits`, as unsigned numbers.
Sorted SortPairs(KernelContext& context, Ints keys, Ints values, int bits);

/// Group g has the items `order[i]`, for i from `pointers[g]` up to `pointers[g + 1]`, ascending.
struct Groups {
  Ints pointers;
  Ints order;

  __host__ __device__ int64_t size() const { return pointers.size() - 1; }
  __device__ int64_t length(int64_t group) const { return pointers[group + 1] - pointers[group]; }
  /// These need a group that is not empty.
  __device__ int64_t first(int64_t group) const { return order[pointers[group]]; }
  __device__ int64_t last(int64_t group) const { return order[pointers[group + 1] - 1]; }
};

/// A group for each number in [0, count), where all `keys` are.
Groups GroupByKey(KernelContext& context, Ints keys, int64_t count);

}  // namespace sporadic::gpu
