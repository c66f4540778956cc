#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "algorithms/views.h"

// The parallel loops that operators are written in. Each takes a `__device__` lambda, and only
// queues work, unless it says that it waits.

namespace sporadic::gpu {

/// If the lanes of a warp `cooperate`, there are threads to fill the last one, and all its lanes
/// must make the same calls of `FoldAcrossLanes` and `SyncWarp`.
template <class Body>
void ForEachLane(KernelContext& context, int64_t count, Body body, bool cooperate) {
  Queue& queue = QueueOf(context);
  if (cooperate) count = CeilDiv(count, kWarpSize) * kWarpSize;
  if (count > 0) queue.Add(backend::Launch<Body>{queue.fault(), count, cooperate, body});
}

/// Folds the values of each team of `lanes` neighbours in a warp, always in the same order, and
/// gives every lane the result. With a `stride`, only lanes that far apart meet. Both are powers of
/// two.
template <class T, class Merge>
__device__ T FoldAcrossLanes(T value, int lanes, const Merge& merge, int stride = 1) {
  for (int mask = stride; mask < lanes; mask *= 2) value = merge(value, ShuffleXor(value, mask));
  return value;
}

template <class Body>
void ForEach(KernelContext& context, int64_t count, Body body) {
  ForEachLane(context, count, body, false);
}

/// How a kernel reports the position of bad data.
class Alarm {
 public:
  explicit Alarm(KernelContext& context) : record_(QueueOf(context).record()) {}

  __device__ void operator()(int64_t position) const {
    if (AtomicMin(&record_->first_bad, position)) *static_cast<volatile int*>(record_->alarm) = 1;
  }

 private:
  FaultRecord* record_;
};

/// Queues one of the back end's commands that need scratch memory.
template <class Command>
void AddWithScratch(KernelContext& context, Command command) {
  const OnCard here(QueueOf(context).card().number());
  command.scratch = context.Scratch<char>(command.ScratchBytes());
  QueueOf(context).Add(command);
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
__device__ inline void SetFlag(volatile bool& flag) { flag = true; }

template <class T = int64_t, class Element>
Span<T> Tabulate(KernelContext& context, int64_t count, Element element) {
  const Span<T> table = Scratch<T>(context, count);
  Generate(context, table, element);
  return table;
}

/// A few host values, until the launch ends.
template <class T>
Span<const T> Upload(KernelContext& context, const std::vector<T>& values) {
  if (values.empty()) return {};
  const auto bytes = static_cast<int64_t>(values.size() * sizeof(T));
  if (const void* const shared = QueueOf(context).Share(values.data(), bytes))
    return {static_cast<const T*>(shared), std::ssize(values)};
  const Span<T> table = Scratch<T>(context, std::ssize(values));
  QueueOf(context).Upload(table.data(), values.data(), bytes);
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
  AddWithScratch(context, backend::ExclusiveScan{pointers.data(), pointers.size()});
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
  // Atomics on one cell take turns, so each warp makes just one.
  const auto offer = [=] __device__(int64_t i) {
    const int64_t own = i < count ? element(i) : 0;
    const int64_t of_warp =
        FoldAcrossLanes(own, kWarpSize, [](int64_t a, int64_t b) { return std::max(a, b); });
    if (i % kWarpSize == 0) AtomicMax(&largest[0], of_warp);
  };
  ForEachLane(context, count, offer, true);
  return Download(context, largest)[0];
}

}  // namespace sporadic::gpu
