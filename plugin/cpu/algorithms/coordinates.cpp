#include "algorithms/coordinates.h"

namespace sporadic::cpu {
namespace {

/// As `DispatchRank`, for the axes that order or group entries: those of a matrix's rows are common
/// too.
template <class Function>
auto DispatchAxes(int64_t axes, const Function& function) {
  return axes == 1 ? function(std::integral_constant<int64_t, 1>()) : DispatchRank(axes, function);
}

/// The first entry that is below its predecessor in the first `axes`, or equal if `strictly`.
Finding FindUnordered(const KernelContext& context, const Coordinates& x, int64_t axes,
                      bool strictly) {
  return DispatchAxes(axes, [&](auto compared) {
    return FindFirst(context, 1, x.size, [=, data = x.data(), rank = x.rank](int64_t n) {
      return IsBefore(data + n * rank, data + (n - 1) * rank, compared, strictly);
    });
  });
}

}  // namespace

void CheckInside(KernelContext& context, std::string_view name, Coordinates x, const Shape& dims) {
  const Finding entry = DispatchRank(x.rank, [&](auto rank) {
    return FindFirst(context, 0, x.size, [=, data = x.data(), limits = dims.begin()](int64_t n) {
      bool any = false;
      for (int64_t d = 0; d < rank; ++d) any |= IsOutside(data[n * rank + d], limits[d]);
      return any;
    });
  });
  for (int64_t d = 0; entry && d < x.rank; ++d) {
    if (IsOutside(x(*entry, d), dims[d]))
      Refuse(OutsideShapeMessage(name), *entry, d, x(*entry, d), dims[d], d);
  }
}

Finding FindNonCanonical(KernelContext& context, Coordinates x) {
  return FindUnordered(context, x, x.rank, true);
}

Order SortedOrder(KernelContext& context, Coordinates x, const Shape& dims) {
  const int64_t axes = dims.rank();
  Order order;
  if (!FindUnordered(context, x, axes, false)) return order;
  Shape widths = Shape::Unknown(axes);
  for (int64_t d = 0; d < axes; ++d) widths[d] = BitsBelow(dims[d]);
  // From the last axis back, as many at a time as one key can hold.
  for (int64_t end = axes, begin = axes; end > 0; end = begin) {
    int bits = 0;
    while (begin > 0 && bits + widths[begin - 1] <= 63) bits += static_cast<int>(widths[--begin]);
    const std::span<int64_t> keys = DispatchRank(end - begin, [&](auto packed) {
      return Tabulate<int64_t>(
          context, x.size,
          [=, data = x.data() + begin, rank = x.rank, width = widths.begin() + begin](int64_t i) {
            int64_t key = 0;
            for (int64_t d = 0; d < packed; ++d) key = key << width[d] | data[order[i] * rank + d];
            return key;
          });
    });
    order = Compose(context, order, SortKeys(context, keys, bits).order);
  }
  return order;
}

Groups FindRuns(KernelContext& context, Coordinates x, const Shape& dims) {
  const Order order = SortedOrder(context, x, dims);
  const std::span<int64_t> starts = DispatchAxes(dims.rank(), [&](auto compared) {
    return Select(context, x.size, [=, data = x.data(), rank = x.rank](int64_t i) {
      return i == 0 || IsBefore(data + order[i - 1] * rank, data + order[i] * rank, compared);
    });
  });
  const std::span<int64_t> pointers(starts.data(), starts.size() + 1);
  pointers.back() = x.size;
  return {pointers, order};
}

Groups FindPaddedRuns(KernelContext& context, Coordinates x, const Shape& dims) {
  return FindRuns(context, x, dims);
}

void CopyRows(KernelContext& context, Coordinates x, Order order, int64_t count, Span<int64_t> out,
              const Shape& origin) {
  const int64_t* const start = origin.rank() > 0 ? origin.begin() : nullptr;
  DispatchRank(x.rank, [&](auto rank) {
    ForEach(context, count, [=, data = x.data()](int64_t i) {
      if (i + kLookahead < count) __builtin_prefetch(data + order[i + kLookahead] * rank);
      const int64_t* const row = data + order[i] * rank;
      for (int64_t d = 0; d < rank; ++d) out[i * rank + d] = row[d] - (start ? start[d] : 0);
    });
  });
}

std::span<int64_t> OffsetsOfAll(KernelContext& context, const Shape& shape,
                                const int64_t* strides) {
  const std::span<int64_t> offsets = context.Scratch<int64_t>(shape.size());
  if (offsets.empty()) return offsets;
  offsets[0] = 0;
  // Each axis repeats the block of the axes after it.
  for (int64_t d = shape.rank() - 1, block = 1; d >= 0; block *= shape[d--]) {
    for (int64_t i = block; i < block * shape[d]; ++i) offsets[i] = offsets[i - block] + strides[d];
  }
  return offsets;
}

}  // namespace sporadic::cpu
