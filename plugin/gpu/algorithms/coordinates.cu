#include "algorithms/coordinates.h"

namespace sporadic::gpu {

Unravel::Unravel(KernelContext& context, const Shape& shape)
    : dims(Upload(context, shape)),
      strides(Upload(context, BroadcastStrides(shape, shape.rank()))) {}

std::string Placeholders(int64_t count) {
  std::string text;
  for (int64_t i = 0; i < count; ++i) text += i == 0 ? "{}" : ", {}";
  return text;
}

Coordinates CheckedCoordinates(KernelContext& context, const std::string& name,
                               const Tensor& indices, const Shape& dims) {
  const Coordinates x = indices.rank() == 2 ? Coordinates{indices, indices.dim(0), indices.dim(1)}
                                            : Coordinates::OfVector(indices);
  if (indices.size() == 0) return x;
  if (!dims.has_rank()) {
    Check(
        context, indices.size(), [=] __device__(int64_t i) { return x.data[i] < 0; },
        name + "[{}, {}] = {} is negative",
        [=] __device__(int64_t i, Numbers numbers) { numbers(i / x.rank, i % x.rank, x.data[i]); });
    return x;
  }
  const Ints limits = Upload(context, dims);
  Check(
      context, indices.size(),
      [=] __device__(int64_t i) { return IsOutside(x.data[i], limits[i % x.rank]); },
      name + "[{}, {}] = {} is outside [0, {}), dim {} of the shape",
      [=] __device__(int64_t i, Numbers numbers) {
        numbers(i / x.rank, i % x.rank, x.data[i], limits[i % x.rank], i % x.rank);
      });
  return x;
}

Coordinates CheckedCoo(KernelContext& context, size_t first) {
  return CheckedCoordinates(context, InputName(context, first), context.input(first),
                            DimsIn(context.input(first + 2)));
}

void CheckCanonical(KernelContext& context, const std::string& name, Coordinates x) {
  if (x.size < 2) return;
  const std::string row = name + "[{}] = (" + Placeholders(x.rank) + ")";
  Check(
      context, x.size - 1,
      [=] __device__(int64_t n) { return Compare(x, n, x, n + 1, x.rank) >= 0; },
      row + " does not come after " + row + "; they must be in row-major order, without duplicates",
      [=] __device__(int64_t n, Numbers numbers) {
        for (const int64_t entry : {n + 1, n}) {
          numbers(entry);
          for (int64_t d = 0; d < x.rank; ++d) numbers(x(entry, d));
        }
      });
}

Ints SortedOrder(KernelContext& context, Coordinates x, const Shape& dims) {
  Ints order = Iota(context, x.size);
  if (x.size < 2) return order;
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
  return order;
}

Runs FindRuns(KernelContext& context, Coordinates x, const Shape& dims) {
  const int64_t axes = dims.rank();
  const Ints order = SortedOrder(context, x, dims);
  const Ints starts_before = PointersOfLengths(context, x.size, [=] __device__(int64_t i) {
    return i == 0 || Compare(x, order[i - 1], x, order[i], axes) != 0;
  });
  const Ints pointers = Tabulate(context, x.size + 1, [=] __device__(int64_t g) {
    return PartitionPoint(0, x.size, [&](int64_t i) { return starts_before[i + 1] <= g; });
  });
  return {{pointers, order}, starts_before};
}

Groups Trimmed(KernelContext& context, const Runs& runs) {
  return {{runs.pointers.data(), Total(context, runs.starts_before) + 1}, runs.order};
}

Shape Leading(const Shape& dims, int64_t axes) { return Shape(std::span(dims.begin(), axes)); }

Ints Column(KernelContext& context, Coordinates x, int64_t axis) {
  return Tabulate(context, x.size, [=] __device__(int64_t n) { return x(n, axis); });
}

void SetRows(KernelContext& context, OutputId output, Coordinates x, Ints entries) {
  Generate(context, Out<int64_t>(context.AllocateOutput(output, {entries.size(), x.rank})),
           [=] __device__(int64_t i) { return x(entries[i / x.rank], i % x.rank); });
}

Ints Offsets(KernelContext& context, Coordinates x, const Shape& shape, int64_t axes) {
  const Ints strides = Upload(context, BroadcastStrides(shape, axes));
  return Tabulate(context, x.size, [=] __device__(int64_t n) {
    int64_t offset = 0;
    for (int64_t d = 0; d < axes; ++d) offset += x(n, d) * strides[d];
    return offset;
  });
}

Ints OffsetsOfAll(KernelContext& context, const Shape& shape, const Shape& strides) {
  const Unravel unravel(context, shape);
  const Ints steps = Upload(context, strides);
  return Tabulate(context, shape.size(), [=] __device__(int64_t i) {
    int64_t offset = 0;
    for (int64_t d = 0; d < steps.size(); ++d) offset += unravel(i, d) * steps[d];
    return offset;
  });
}

}  // namespace sporadic::gpu
