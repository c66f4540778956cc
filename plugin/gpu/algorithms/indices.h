#pragma once

#include "unified/indices.h"

namespace sporadic::gpu {

/// The row that has `entry`. With a thread for each entry, this balances rows of any length.
__device__ inline int64_t RowOf(const Indices& pointers, int64_t entry) {
  int64_t row = 0;
  // All lanes take the same steps, which makes this faster than `CountBelow`.
  for (uint64_t rest = pointers.size(); rest > 1; rest -= rest / 2) {
    const int64_t middle = row + static_cast<int64_t>(rest / 2);
    if (pointers[middle] <= entry) row = middle;
  }
  return row;
}

/// Calls `body(row, entry)` for each of the `entries`.
template <class Body>
void ForEachEntry(KernelContext& context, Pointers pointers, int64_t entries, Body body) {
  ForEach(context, entries, [=] __device__(int64_t entry) { body(RowOf(pointers, entry), entry); });
}

/// For `entries` of `width` elements each, calls `body(row, begin, end)` on runs of elements. Here
/// a run is one element.
template <class Body>
void ForEachElementRun(KernelContext& context, Pointers pointers, int64_t entries, int64_t width,
                       Body body) {
  ForEach(context, entries * width,
          [=] __device__(int64_t i) { body(RowOf(pointers, i / width), i, i + 1); });
}

/// Waits.
int64_t LongestRow(KernelContext& context, Indices pointers);

struct SortedPairs {
  Ints keys;
  Ints values;
};
/// Stably, by keys of at most `bits`, as unsigned numbers.
SortedPairs SortPairs(KernelContext& context, Ints keys, Ints values, int bits);
/// The same for the keys alone. It guesses that they are in order already.
Sorted SortUnlessSorted(KernelContext& context, Ints keys, int bits);

}  // namespace sporadic::gpu
