#include "unified/indices.h"

#include <string>

namespace sporadic::SPORADIC_DEVICE {
namespace {

Finding FindIfOutside(KernelContext& context, Indices indices, int64_t i, int64_t low,
                      int64_t high) {
  return FindFirst(context, 0, 1,
                   [=] __device__(int64_t) { return indices[i] < low || indices[i] > high; });
}

void RefuseElement(KernelContext& context, Finding bad, Indices indices, int64_t i,
                   std::string_view fault) {
  RefuseAt(context, bad, AboutElement(indices.name(), fault),
           [=] __device__(int64_t, Numbers numbers) { numbers(i, indices[i]); });
}

void CheckSorted(KernelContext& context, const Indices& ids) {
  if (const Finding fall = FindDecrease(context, ids)) {
    RefuseAt(context, fall, DecreaseMessage(ids.name()),
             [=] __device__(int64_t i, Numbers numbers) { numbers(i, ids[i], i - 1, ids[i - 1]); });
  }
}

void CheckNotNegative(KernelContext& context, std::string_view name, Coordinates x) {
  const auto is_negative = [=] __device__(int64_t i) { return x.elements[i] < 0; };
  if (const Finding bad = FindFirst(context, 0, x.size * x.rank, is_negative)) {
    RefuseAt(context, bad, std::string(name) + "[{}, {}] = {} is negative",
             [=] __device__(int64_t i, Numbers numbers) {
               numbers(i / x.rank, i % x.rank, x.elements[i]);
             });
  }
}

template <class Axes>
Span<int64_t> OffsetsOver(KernelContext& context, Coordinates x, Axes axes, Ints strides) {
  return Tabulate(context, x.size, [=] __device__(int64_t n) {
    int64_t offset = 0;
    for (int64_t d = 0; d < axes; ++d) offset += x(n, d) * strides[d];
    return offset;
  });
}

}  // namespace

Span<int64_t> Iota(KernelContext& context, int64_t count) {
  return Tabulate(context, count, [] __device__(int64_t i) { return i; });
}

Ints AsInt64(KernelContext& context, const Indices& indices) {
  if (indices.dtype() == DType::kInt32) return Widen(context, indices);
  return SpanAt(static_cast<const int64_t*>(indices.data()), indices.size());
}

void CheckInRange(KernelContext& context, const Indices& indices, Bound bound) {
  if (const Finding bad = FindOutside(context, indices, bound.limit)) {
    RefuseAt(context, bad, OutsideMessage(indices.name(), bound),
             [=] __device__(int64_t i, Numbers numbers) { numbers(i, indices[i]); });
  }
}

void CheckSortedInRange(KernelContext& context, const Indices& ids, Bound bound) {
  const int64_t limit = bound.limit;
  const auto is_bad = [=] __device__(int64_t i) {
    return IsOutside(ids[i], limit) || (i > 0 && ids[i] < ids[i - 1]);
  };
  if (ids.size() == 0 || Screened(context, ids.size(), is_bad)) return;
  if (const Finding bad = FindIfOutside(context, ids, 0, 0, INT64_MAX))
    RefuseElement(context, bad, ids, 0, " is negative");
  CheckSorted(context, ids);
  if (const Finding bad = FindIfOutside(context, ids, ids.size() - 1, 0, limit - 1)) {
    RefuseAt(context, bad, OutsideMessage(ids.name(), bound),
             [=] __device__(int64_t, Numbers numbers) {
               const int64_t first = CountBelow(ids, limit);
               numbers(first, ids[first]);
             });
  }
}

void CheckPointers(KernelContext& context, const Indices& pointers, int64_t entries) {
  const auto is_bad = [=] __device__(int64_t i) { return IsBadPointer(pointers, i, entries); };
  if (Screened(context, pointers.size(), is_bad)) return;
  if (const Finding bad = FindIfOutside(context, pointers, 0, 0, 0))
    RefuseElement(context, bad, pointers, 0, "; expected 0");
  CheckSorted(context, pointers);
  const int64_t last = pointers.size() - 1;
  if (const Finding bad = FindIfOutside(context, pointers, last, entries, entries)) {
    RefuseElement(context, bad, pointers, last,
                  "; expected " + std::to_string(entries) + ", the number of entries");
  }
}

Pointers CheckedPointers(KernelContext& context, const Indices& pointers, int64_t entries) {
  CheckPointers(context, pointers, entries);
  return AsInt64(context, pointers);
}

Pointers CheckedRows(KernelContext& context, Indices pointers, Indices columns, Bound bound) {
  const int64_t limit = bound.limit;
  const auto is_bad = [=] __device__(int64_t i) {
    return IsBadInPattern(pointers, columns, limit, i);
  };
  if (!Screened(context, std::max(pointers.size(), columns.size()), is_bad)) {
    CheckPointers(context, pointers, columns.size());
    CheckInRange(context, columns, bound);
  }
  return AsInt64(context, pointers);
}

Order Compose(KernelContext& context, Order first, Order second) {
  if (first.is_identity() || second.is_identity()) return first.is_identity() ? second : first;
  return {Tabulate(context, std::ssize(first.positions),
                   [=] __device__(int64_t i) { return first.positions[second.positions[i]]; })};
}

Groups GroupByKey(KernelContext& context, Span<int64_t> keys, int64_t count) {
  const Sorted sorted = SortKeys(context, keys, BitsBelow(count));
  return {PointersOfSorted(context, sorted.keys, count), sorted.order};
}

Groups GroupKept(KernelContext& context, Span<int64_t> keys, int64_t count) {
  const Groups all = GroupByKey(context, keys, count + 1);
  return {all.pointers.subspan(0, count + 1), all.order};
}

Span<int64_t> FirstItems(KernelContext& context, const Groups& groups) {
  return Tabulate(context, groups.size(), [=] __device__(int64_t g) { return groups.first(g); });
}

Coordinates CheckedCoordinates(KernelContext& context, std::string_view name, const Tensor& indices,
                               const Shape& dims) {
  const Ints elements = AsInt64(context, {name, indices});
  const Coordinates x = indices.rank() == 2 ? Coordinates{elements, indices.dim(0), indices.dim(1)}
                                            : Coordinates::OfVector(elements);
  if (indices.size() > 0)
    dims.has_rank() ? CheckInside(context, name, x, dims) : CheckNotNegative(context, name, x);
  return x;
}

Coordinates CheckedCoo(KernelContext& context, size_t first) {
  return CheckedCoordinates(context, InputName(context, first), context.input(first),
                            DimsIn(context.input(first + 2)));
}

void CheckCanonical(KernelContext& context, std::string_view name, Coordinates x) {
  const Finding bad = FindNonCanonical(context, x);
  if (!bad) return;
  const std::string row = std::string(name) + "[{}] = (" + Placeholders(x.rank) + ")";
  RefuseAt(
      context, bad,
      row + " does not come after " + row + "; they must be in row-major order, without duplicates",
      [=] __device__(int64_t n, Numbers numbers) {
        for (const int64_t entry : {n, n - 1}) {
          numbers(entry);
          for (int64_t d = 0; d < x.rank; ++d) numbers(x(entry, d));
        }
      });
}

Span<int64_t> Column(KernelContext& context, Coordinates x, int64_t axis, Order order) {
  return Tabulate(context, x.size, [=] __device__(int64_t n) { return x(order[n], axis); });
}

void SetRows(KernelContext& context, OutputId output, Coordinates x, Order order, int64_t count,
             const Shape& origin) {
  CopyRows(context, x, order, count, Out<int64_t>(context.AllocateOutput(output, {count, x.rank})),
           origin);
}

Span<int64_t> Offsets(KernelContext& context, Coordinates x, const Shape& strides) {
  return DispatchRank(strides.rank(), [&](auto axes) {
    return OffsetsOver(context, x, axes, Upload(context, strides));
  });
}

Span<int64_t> RowMajorOffsets(KernelContext& context, Coordinates x, const Shape& dims) {
  return Offsets(context, x, BroadcastStrides(dims, dims.rank()));
}

}  // namespace sporadic::SPORADIC_DEVICE
