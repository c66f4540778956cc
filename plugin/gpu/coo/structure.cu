#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

void SliceGrad(KernelContext& context) {
  const Coordinates x = CheckedCoordinates(context, "indices", context.input(1), Shape::Unknown());
  const Coordinates window =
      CheckedCoordinates(context, "new_indices", context.input(3), Shape::Unknown());
  const Ints start = Upload(context, DimsIn(context.input(2)));
  // Subtracting cannot overflow, where adding `start` could.
  const Ints shifted = Tabulate(context, x.elements.size(), [=] __device__(int64_t i) {
    return x.elements[i] - start[i % x.rank];
  });
  const Coordinates moved{shifted, x.size, x.rank};
  const Groups same = FindPaddedRuns(context, x, Shape(std::vector<int64_t>(x.rank, INT64_MAX)));

  // The first entry from `earliest` on that row j of the window matches, or -1.
  const auto match = [=] __device__(int64_t j, int64_t earliest) -> int64_t {
    const int64_t place = PartitionPoint(0, x.size, [&](int64_t i) {
      const int order = Compare(moved, same.order[i], window, j, x.rank);
      return order < 0 || (order == 0 && same.order[i] < earliest);
    });
    return place < x.size && Compare(moved, same.order[place], window, j, x.rank) == 0
               ? same.order[place]
               : -1;
  };
  const Span<int64_t> sources =
      Tabulate(context, window.size, [=] __device__(int64_t j) { return match(j, 0); });
  // Only where rows repeat does each match depend on the one before.
  ForEach(context, 1, [=] __device__(int64_t) {
    if (x.size == 0 || same.length(x.size - 1) > 0) return;
    for (int64_t j = 1; j < window.size; ++j) sources[j] = match(j, sources[j - 1] + 1);
  });
  Check(
      context, window.size,
      [=] __device__(int64_t j) { return sources[j] <= (j == 0 ? -1 : sources[j - 1]); },
      kUnmatchedRowMessage, [] __device__(int64_t j, Numbers numbers) { numbers(j); });
  Tensor& y = context.AllocateOutput(0);
  Clear(context, y);
  Put(context, context.input(0), sources, y);
}

void FillEmptyRows(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Span<bool> is_empty = Out<bool>(context.AllocateOutput(2));
  const Span<int64_t> new_places = Out<int64_t>(context.AllocateOutput(3));
  const Groups rows = GroupByKey(context, Column(context, x, 0), is_empty.size());
  Generate(context, is_empty, [=] __device__(int64_t row) { return rows.length(row) == 0; });
  const Ints filled = PointersOfLengths(context, rows.size(), [=] __device__(int64_t row) {
    return is_empty[row] ? 1 : rows.length(row);
  });
  const int64_t count = Total(context, filled);
  const Span<int64_t> indices = Out<int64_t>(context.AllocateOutput(0, {count, x.rank}));
  const Elements out(context.AllocateOutput(1, {count}));
  const Elements values(context.input(1));
  const Elements filler(context.input(3));
  ForEach(context, count, [=] __device__(int64_t place) {
    const int64_t row = RowOf(filled, place);
    if (is_empty[row]) {
      for (int64_t d = 0; d < x.rank; ++d) indices[place * x.rank + d] = d == 0 ? row : 0;
      return out.Set(place, filler, 0);
    }
    const int64_t entry = rows.order[rows.pointers[row] + place - filled[row]];
    for (int64_t d = 0; d < x.rank; ++d) indices[place * x.rank + d] = x(entry, d);
    out.Set(place, values, entry);
    new_places[entry] = place;
  });
}

const KernelRegistration kCooStructureKernels[] = {
    OnDevice(kPrimSparseSliceGrad, SliceGrad),
    OnDevice(kPrimSparseFillEmptyRows, FillEmptyRows),
};

}  // namespace
}  // namespace sporadic::gpu
