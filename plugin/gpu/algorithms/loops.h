#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "algorithms/views.h"

// The parallel loops that operators are written in. Each takes a `__device__` lambda, and only
// queues work, unless it says that it waits.

namespace sporadic::gpu {

/// With `shuffles`, `count` is whole warps, whose lanes may call `ShuffleXor`.
template <class Body>
void ForEachLane(KernelContext& context, int64_t count, Body body, bool shuffles) {
  const Queue& queue = QueueOf(context);
  if (count > 0) backend::Launch(queue.handle(), &queue.record()->check, count, shuffles, body);
}

template <class Body>
void ForEach(KernelContext& context, int64_t count, Body body) {
  ForEachLane(context, count, body, false);
}

/// Calls `body(row, column)` for each cell of a table.
template <class Body>
void ForEachCell(KernelContext& context, int64_t rows, int64_t width, Body body) {
  ForEach(context, rows * width, [=] __device__(int64_t i) { body(i / width, i % width); });
}

/// The cost of an element matters only to the CPU.
template <class T, class Element>
void Generate(KernelContext& context, Span<T> out, Element element, int64_t /*cost*/ = 1) {
  ForEach(context, out.size(), [=] __device__(int64_t i) { out[i] = element(i); });
}

/// Sets a flag that other threads may be setting too.
__device__ inline void Raise(volatile bool& flag) { flag = true; }

template <class T = int64_t, class Element>
Span<T> Tabulate(KernelContext& context, int64_t count, Element element) {
  const Span<T> table = Scratch<T>(context, count);
  Generate(context, table, element);
  return table;
}

/// A few host values in scratch memory. They travel as kernel arguments, since a copy from pageable
/// memory may wait for the stream.
template <class T>
Span<const T> Upload(KernelContext& context, const std::vector<T>& values) {
  const Span<T> table = Scratch<T>(context, std::ssize(values));
  std::array<T, 512 / sizeof(T)> parcel{};
  for (int64_t first = 0; first < table.size(); first += std::ssize(parcel)) {
    const int64_t count = std::min(std::ssize(parcel), table.size() - first);
    std::copy_n(values.begin() + first, count, parcel.begin());
    ForEach(context, count, [=] __device__(int64_t i) { table[first + i] = parcel[i]; });
  }
  return table;
}
Ints Upload(KernelContext& context, const Shape& dims);

/// These give the host what loops have written. They wait.
std::vector<int64_t> Download(KernelContext& context, Ints numbers);
int64_t ReadIndex(KernelContext& context, Indices indices, int64_t i);

/// The `count + 1` pointers of rows that have `length(row)` entries.
template <class Length>
Ints PointersOfLengths(KernelContext& context, int64_t count, Length length) {
  const Span<int64_t> pointers =
      Tabulate(context, count + 1,
               [=] __device__(int64_t row) -> int64_t { return row < count ? length(row) : 0; });
  backend::ExclusiveScan(context, QueueOf(context).handle(), pointers.data(), pointers.size());
  return pointers;
}

/// The last of `pointers`. Waits, and refuses a sum beyond int64.
int64_t Total(KernelContext& context, Ints pointers);
/// The rows of length 1, where the others have none. Waits.
Ints NonEmptyRows(KernelContext& context, Ints pointers);

/// Each i in [0, count) that `keep` accepts, ascending. Waits.
template <class Keep>
Ints Select(KernelContext& context, int64_t count, Keep keep) {
  return NonEmptyRows(context, PointersOfLengths(context, count, keep));
}

/// The largest of 0 and each `element(i)`. Waits.
template <class Element>
int64_t Largest(KernelContext& context, int64_t count, Element element) {
  const Span<int64_t> largest = Tabulate(context, 1, [] __device__(int64_t) { return 0; });
  ForEach(context, count, [=] __device__(int64_t i) { AtomicMax(&largest[0], element(i)); });
  return Download(context, largest)[0];
}

}  // namespace sporadic::gpu
