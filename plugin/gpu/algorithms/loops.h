#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "algorithms/views.h"

// The parallel loops that operators are written in. Each takes a `__device__` lambda, and only
// queues work, unless it says that it waits.

namespace sporadic::gpu {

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

/// The row that has `entry`. With a thread for each entry, this balances rows of any length.
__device__ inline int64_t RowOf(const Indices& pointers, int64_t entry) {
  return CountBelow(pointers, entry + 1) - 1;
}

template <class Body>
void ForEach(KernelContext& context, int64_t count, Body body, bool shuffles = false) {
  const Queue& queue = QueueOf(context);
  if (count > 0) backend::Launch(queue.handle(), &queue.record()->check, count, shuffles, body);
}

template <class T, class Element>
void Generate(KernelContext& context, Span<T> out, Element element) {
  ForEach(context, out.size(), [=] __device__(int64_t i) { out[i] = element(i); });
}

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

/// Waits.
int64_t Read(KernelContext& context, Ints numbers, int64_t i);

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
  return Read(context, largest, 0);
}

/// Takes the numbers of a message.
struct Numbers {
  template <class... Values>
  __device__ void operator()(Values... values) const {
    for (const int64_t value : {static_cast<int64_t>(values)...}) {
      if (record->count < FaultRecord::kMostNumbers) record->numbers[record->count++] = value;
    }
  }

  FaultRecord* record;
};

/// Refuses the run if the last kernel has lowered `first_bad`. `describe(first_bad, numbers)` gives
/// a number for each "{}" of `message`.
template <class Describe>
void RefuseIfReported(KernelContext& context, std::string message, Describe describe) {
  FaultRecord* const record = QueueOf(context).record();
  const int check = QueueOf(context).Expect(context.node(), std::move(message));
  ForEach(context, 1, [=] __device__(int64_t) {
    if (record->first_bad == FaultRecord::kNone) return;
    describe(record->first_bad, Numbers{record});
    record->check = check;
  });
}

/// Refuses the run for the first i in [0, count) that `is_bad`, which may also do the work.
template <class IsBad, class Describe>
void Check(KernelContext& context, int64_t count, IsBad is_bad, std::string message,
           Describe describe) {
  if (count <= 0) return;
  FaultRecord* const record = QueueOf(context).record();
  ForEach(context, count, [=] __device__(int64_t i) {
    if (is_bad(i)) AtomicMin(&record->first_bad, i);
  });
  RefuseIfReported(context, std::move(message), describe);
}

/// Element i of `to` becomes `from[position(i)]`, or zero if that is negative.
template <class Position>
void TakeInto(KernelContext& context, const Tensor& from, Tensor& to, Position position) {
  const Elements in(from);
  const Elements out(to);
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    const int64_t source = position(i);
    source < 0 ? out.SetZero(i) : out.Set(i, in, source);
  });
}
void Take(KernelContext& context, const Tensor& from, Ints positions, Tensor& to);
/// The same, into scratch memory or as a vector output.
Tensor Taken(KernelContext& context, const Tensor& from, Ints positions);
void TakeOutput(KernelContext& context, OutputId output, const Tensor& from, Ints positions);
/// `to[positions[i]] = from[i]`, for distinct positions.
void Put(KernelContext& context, const Tensor& from, Ints positions, Tensor& to);
void Clear(KernelContext& context, Tensor& tensor);

/// Gives an int32 or int64 output of `element(i)`, which is not negative. Refuses one that does not
/// fit.
template <class Element>
void SetIndices(KernelContext& context, size_t output, const Shape& shape, Element element) {
  Tensor& tensor = context.AllocateOutput(output, shape);
  if (tensor.dtype() == DType::kInt64) return Generate(context, Out<int64_t>(tensor), element);
  const Span<int32_t> out = Out<int32_t>(tensor);
  const auto write = [=] __device__(int64_t i) {
    const int64_t value = element(i);
    out[i] = static_cast<int32_t>(value);
    return value > INT32_MAX;
  };
  Check(context, out.size(), write,
        context.node().primitive->outputs[output].name + " would hold {}, which does not fit int32",
        [=] __device__(int64_t i, Numbers numbers) { numbers(element(i)); });
}

}  // namespace sporadic::gpu
