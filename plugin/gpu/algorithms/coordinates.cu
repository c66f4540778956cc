#include "algorithms/coordinates.h"

namespace sporadic::gpu {
namespace {

void FindFall(KernelContext& context, Coordinates x, int64_t axes) {
  FindFirst(context, 1, x.size,
            [=] __device__(int64_t n) { return Compare(x, n - 1, x, n, axes) > 0; });
}

/// `distinct` gets the number of groups that are not empty, as its last element.
Groups GroupEqualRows(KernelContext& context, Coordinates x, const Shape& dims, Ints& distinct) {
  const int64_t axes = dims.rank();
  const Order order = SortedOrder(context, x, dims);
  const Ints starts_before = PointersOfLengths(context, x.size, [=] __device__(int64_t i) {
    return i == 0 || Compare(x, order[i - 1], x, order[i], axes) != 0;
  });
  const Span<int64_t> pointers = Scratch<int64_t>(context, x.size + 1);
  ForEach(context, x.size + 1, [=] __device__(int64_t i) {
    if (i < x.size && starts_before[i] < starts_before[i + 1]) pointers[starts_before[i]] = i;
    if (i >= starts_before[x.size]) pointers[i] = x.size;
  });
  distinct = starts_before;
  return {pointers, order};
}

}  // namespace

Unravel::Unravel(KernelContext& context, const Shape& shape)
    : dims(Upload(context, shape)),
      strides(Upload(context, BroadcastStrides(shape, shape.rank()))) {}

void CheckInside(KernelContext& context, std::string_view name, Coordinates x, const Shape& dims) {
  const Ints limits = Upload(context, dims);
  Check(
      context, x.size * x.rank,
      [=] __device__(int64_t i) { return IsOutside(x.elements[i], limits[i % x.rank]); },
      OutsideShapeMessage(name),
      [=] __device__(int64_t i, Numbers numbers) {
        numbers(i / x.rank, i % x.rank, x.elements[i], limits[i % x.rank], i % x.rank);
      });
}

Finding FindNonCanonical(KernelContext& context, Coordinates x) {
  return FindFirst(context, 1, x.size,
                   [=] __device__(int64_t n) { return Compare(x, n - 1, x, n, x.rank) >= 0; });
}

Order SortedOrder(KernelContext& context, Coordinates x, const Shape& dims) {
  const auto search = [&] { FindFall(context, x, dims.rank()); };
  if (x.size < 2 || QueueOf(context).Guess(context.node(), Hope::kKeysAreSorted, search)) return {};
  Ints order = Iota(context, x.size);
  Shape bits_of = dims;
  for (int64_t d = 0; d < dims.rank(); ++d) bits_of[d] = BitsBelow(dims[d]);
  const Ints widths = Upload(context, bits_of);
  // From the last axis back, as many at a time as one key can hold.
  for (int64_t end = dims.rank(), begin = end; end > 0; end = begin) {
    int64_t bits = 0;
    while (begin > 0 && bits + bits_of[begin - 1] <= 63) bits += bits_of[--begin];
    const Ints keys = Tabulate(context, x.size, [=] __device__(int64_t i) {
      int64_t key = 0;
      for (int64_t d = begin; d < end; ++d) key = key << widths[d] | x(order[i], d);
      return key;
    });
    order = SortPairs(context, keys, order, static_cast<int>(bits)).values;
  }
  return {order};
}

Groups FindRuns(KernelContext& context, Coordinates x, const Shape& dims) {
  Ints distinct;
  const Groups all = GroupEqualRows(context, x, dims, distinct);
  return {all.pointers.subspan(0, Total(context, distinct) + 1), all.order};
}

Groups FindPaddedRuns(KernelContext& context, Coordinates x, const Shape& dims) {
  Ints distinct;
  return GroupEqualRows(context, x, dims, distinct);
}

void CopyRows(KernelContext& context, Coordinates x, Order order, int64_t count, Span<int64_t> out,
              const Shape& origin) {
  const Ints start = Upload(context, origin);
  ForEachCell(context, count, x.rank, [=] __device__(int64_t i, int64_t d) {
    out[i * x.rank + d] = x(order[i], d) - (start.empty() ? 0 : start[d]);
  });
}

Span<int64_t> OffsetsOfAll(KernelContext& context, const Shape& shape, const int64_t* strides) {
  const Unravel unravel(context, shape);
  const Ints steps = Upload(context, std::vector(strides, strides + shape.rank()));
  return Tabulate(context, shape.size(), [=] __device__(int64_t i) {
    int64_t offset = 0;
    for (int64_t d = 0; d < steps.size(); ++d) offset += unravel(i, d) * steps[d];
    return offset;
  });
}

}  // namespace sporadic::gpu
