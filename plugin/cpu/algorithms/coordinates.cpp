#include "algorithms/coordinates.h"

#include <sporadic/internal/message.h>

#include "algorithms/elements.h"
#include "algorithms/indices.h"
#include "algorithms/scan.h"

namespace sporadic::cpu {
namespace {

/// As `WithRank`, for the axes that order or group entries: those of a matrix's rows are common
/// too.
template <class Function>
auto WithAxes(int64_t axes, const Function& function) {
  return axes == 1 ? function(std::integral_constant<int64_t, 1>()) : WithRank(axes, function);
}

void CheckInside(const KernelContext& context, std::string_view name, const Coordinates& x) {
  const auto is_outside = [](int64_t coordinate, int64_t dim) {
    return static_cast<uint64_t>(coordinate) >= static_cast<uint64_t>(dim);
  };
  const std::optional<int64_t> entry = WithRank(x.rank, [&](auto rank) {
    return FindFirst(context, 0, x.size, [=, data = x.data, dims = x.dims.begin()](int64_t n) {
      bool any = false;
      for (int64_t d = 0; d < rank; ++d) any |= is_outside(data[n * rank + d], dims[d]);
      return any;
    });
  });
  for (int64_t d = 0; entry && d < x.rank; ++d) {
    if (!is_outside(x[*entry][d], x.dims[d])) continue;
    Fail("{}[{}, {}] = {} is outside [0, {}), dim {} of the shape", name, *entry, d, x[*entry][d],
         x.dims[d], d);
  }
}

void CheckNotNegative(const KernelContext& context, std::string_view name, const Coordinates& x) {
  const auto is_negative = [data = x.data](int64_t i) { return data[i] < 0; };
  if (const auto i = FindFirst(context, 0, x.size * x.rank, is_negative)) {
    Fail("{}[{}, {}] = {} is negative", name, *i / x.rank, *i % x.rank, x.data[*i]);
  }
}

/// The first entry that is below its predecessor in the first `axes`, or equal if `strictly`.
std::optional<int64_t> FindUnordered(const KernelContext& context, const Coordinates& x,
                                     int64_t axes, bool strictly) {
  return WithAxes(axes, [&](auto compared) {
    return FindFirst(context, 1, x.size, [=, data = x.data, rank = x.rank](int64_t n) {
      return IsBefore(data + n * rank, data + (n - 1) * rank, compared, strictly);
    });
  });
}

}  // namespace

Coordinates CheckedCoordinates(KernelContext& context, std::string_view name, const Tensor& indices,
                               Shape dims) {
  const bool is_matrix = indices.rank() == 2;
  Coordinates x{.data = AsInt64(context, {name, indices}).data(),
                .size = is_matrix ? indices.dim(0) : indices.size(),
                .rank = is_matrix ? indices.dim(1) : 1,
                .dims = std::move(dims)};
  if (indices.size() > 0) (x.dims.has_rank() ? CheckInside : CheckNotNegative)(context, name, x);
  return x;
}

Coordinates CheckedCoo(KernelContext& context, size_t first) {
  return CheckedCoordinates(context, InputName(context, first), context.input(first),
                            DimsIn(context.input(first + 2)));
}

bool IsCanonical(const KernelContext& context, const Coordinates& x) {
  return !FindUnordered(context, x, x.rank, true);
}

void CheckCanonical(const KernelContext& context, std::string_view name, const Coordinates& x) {
  const std::optional<int64_t> n = FindUnordered(context, x, x.rank, true);
  if (!n) return;
  const auto row = [&](int64_t entry) { return fmt::join(x[entry], x[entry + 1], ", "); };
  Fail(
      "{0}[{1}] = ({2}) does not come after {0}[{3}] = ({4}); they must be in row-major order, "
      "without duplicates",
      name, *n, row(*n), *n - 1, row(*n - 1));
}

Order SortedOrder(KernelContext& context, const Coordinates& x, int64_t axes) {
  Order order;
  if (!FindUnordered(context, x, axes, false)) return order;
  Shape widths = Shape::Unknown(axes);
  for (int64_t d = 0; d < axes; ++d) widths[d] = BitsBelow(x.dims[d]);
  // From the last axis back, as many at a time as one key can hold.
  for (int64_t end = axes, begin = axes; end > 0; end = begin) {
    int bits = 0;
    while (begin > 0 && bits + widths[begin - 1] <= 63) bits += static_cast<int>(widths[--begin]);
    const std::span<int64_t> keys = WithRank(end - begin, [&](auto packed) {
      return Tabulate<int64_t>(
          context, x.size,
          [=, data = x.data + begin, rank = x.rank, width = widths.begin() + begin](int64_t i) {
            int64_t key = 0;
            for (int64_t d = 0; d < packed; ++d) key = key << width[d] | data[order[i] * rank + d];
            return key;
          });
    });
    order = Compose(context, order, SortKeys(context, keys, bits).order);
  }
  return order;
}

Groups FindRuns(KernelContext& context, const Coordinates& x, int64_t axes) {
  const Order order = SortedOrder(context, x, axes);
  const std::span<int64_t> starts = WithAxes(axes, [&](auto compared) {
    return Select(context, x.size, [=, data = x.data, rank = x.rank](int64_t i) {
      return i == 0 || IsBefore(data + order[i - 1] * rank, data + order[i] * rank, compared);
    });
  });
  const std::span<int64_t> pointers(starts.data(), starts.size() + 1);
  pointers.back() = x.size;
  return {pointers, order};
}

std::span<int64_t> Column(KernelContext& context, const Coordinates& x, int64_t axis, Order order) {
  return Tabulate<int64_t>(context, x.size, [=, data = x.data, rank = x.rank](int64_t n) {
    return data[order[n] * rank + axis];
  });
}

void CopyRows(const KernelContext& context, const Coordinates& x, Order order, int64_t count,
              int64_t* out, const int64_t* origin) {
  WithRank(x.rank, [&](auto rank) {
    ForEach(context, count, [=, data = x.data](int64_t i) {
      if (i + kLookahead < count) __builtin_prefetch(data + order[i + kLookahead] * rank);
      const int64_t* const row = data + order[i] * rank;
      for (int64_t d = 0; d < rank; ++d) out[i * rank + d] = row[d] - (origin ? origin[d] : 0);
    });
  });
}

std::span<int64_t> Offsets(KernelContext& context, const Coordinates& x, const Shape& strides) {
  return WithRank(strides.rank(), [&](auto axes) {
    return Tabulate<int64_t>(
        context, x.size, [=, data = x.data, rank = x.rank, stride = strides.begin()](int64_t n) {
          int64_t offset = 0;
          for (int64_t d = 0; d < axes; ++d) offset += data[n * rank + d] * stride[d];
          return offset;
        });
  });
}

std::span<int64_t> LeadingOffsets(KernelContext& context, const Coordinates& x, int64_t axes) {
  return Offsets(context, x, BroadcastStrides(Shape(std::span(x.dims.begin(), axes)), axes));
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
