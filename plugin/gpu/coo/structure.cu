#include <sporadic/ops/coo.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// Gives the first two outputs, or elements of them: some entries, counted from `origin`.
void SetEntries(KernelContext& context, size_t element, Coordinates x, const Tensor& values,
                Ints entries, const Shape& origin) {
  const Ints start = Upload(context, origin);
  Generate(
      context, Out<int64_t>(context.AllocateOutput({0, element}, {entries.size(), x.rank})),
      [=] __device__(int64_t i) { return x(entries[i / x.rank], i % x.rank) - start[i % x.rank]; });
  TakeOutput(context, {1, element}, values, entries);
}

void SetSorted(KernelContext& context, Coordinates x, const Tensor& values, const Shape& dims) {
  const Ints order = SortedOrder(context, x, dims);
  SetRows(context, 0, x, order);
  TakeOutput(context, 1, values, order);
}

void Reorder(KernelContext& context) {
  SetSorted(context, CheckedCoo(context), context.input(1), DimsIn(context.input(2)));
}

void Reshape(KernelContext& context) {
  const Shape dims = DimsIn(context.input(1));
  const Coordinates x = CheckedCoordinates(context, "indices", context.input(0), dims);
  const Ints offsets = Offsets(context, x, dims, x.rank);
  const Unravel unravel(context, DimsIn(context.output(1)));
  const int64_t rank = unravel.dims.size();
  Generate(context, Out<int64_t>(context.AllocateOutput(0)),
           [=] __device__(int64_t i) { return unravel(offsets[i / rank], i % rank); });
}

void Concat(KernelContext& context) {
  const Shape dims = DimsIn(context.output(2));
  const int64_t axis = (AttrOf<int64_t>(context, "concat_dim") + dims.rank()) % dims.rank();
  const Span<int64_t> indices = Scratch<int64_t>(context, context.output_shape(0).size());
  const Tensor values = ScratchTensor(context, context.output_dtype(1), context.output_shape(1));
  const Elements out(values);
  for (int64_t k = 0, first = 0, shift = 0; k < static_cast<int64_t>(context.list_size(0)); ++k) {
    const Shape own = DimsIn(context.input(2, k));
    const Coordinates piece =
        CheckedCoordinates(context, ElementName("sp_input_indices", k), context.input(0, k), own);
    const Elements in(context.input(1, k));
    ForEach(context, piece.size, [=] __device__(int64_t n) {
      for (int64_t d = 0; d < piece.rank; ++d)
        indices[(first + n) * piece.rank + d] = piece(n, d) + (d == axis ? shift : 0);
      out.Set(first + n, in, n);
    });
    first += piece.size;
    shift += own[axis];
  }
  SetSorted(context, {indices, values.size(), dims.rank()}, values, dims);
}

void Split(KernelContext& context) {
  const Coordinates x = CheckedCoo(context, 1);
  const int64_t axis = (context.input(0).integer(0) + x.rank) % x.rank;
  const int64_t count = std::ssize(context.node().outputs[0]);
  const int64_t length = context.input(3).integer(axis) / count;
  const int64_t longer =
      context.input(3).integer(axis) % count;  // So many pieces, the first ones, have one more.
  const Ints piece_of = Tabulate(context, x.size, [=] __device__(int64_t n) {
    return x(n, axis) < longer * length + longer ? x(n, axis) / (length + 1)
                                                 : (x(n, axis) - longer) / length;
  });
  const Groups pieces = GroupByKey(context, piece_of, count);
  const std::vector<int64_t> pointers = QueueOf(context).Read(pieces.pointers.data(), count + 1);
  Shape origin = BroadcastStrides({}, x.rank);  // All zero.
  for (int64_t k = 0; k < count; ++k) {
    origin[axis] = k * length + std::min(k, longer);
    SetEntries(context, k, x, context.input(2),
               {pieces.order.data() + pointers[k], pointers[k + 1] - pointers[k]}, origin);
  }
}

void Slice(KernelContext& context) {
  const Coordinates x = CheckedCoo(context);
  const Shape origin = DimsIn(context.input(3));
  const Ints start = Upload(context, origin);
  const Ints size = Upload(context, DimsIn(context.output(2)));
  const Ints kept = Select(context, x.size, [=] __device__(int64_t n) {
    for (int64_t d = 0; d < x.rank; ++d) {
      if (IsOutside(x(n, d) - start[d], size[d])) return false;
    }
    return true;
  });
  SetEntries(context, 0, x, context.input(1), kept, origin);
}

void SliceGrad(KernelContext& context) {
  const Coordinates x = CheckedCoordinates(context, "indices", context.input(1), Shape::Unknown());
  const Coordinates window =
      CheckedCoordinates(context, "new_indices", context.input(3), Shape::Unknown());
  const Ints start = Upload(context, DimsIn(context.input(2)));
  // Subtracting cannot overflow, where adding `start` could.
  const Ints shifted = Tabulate(
      context, x.data.size(), [=] __device__(int64_t i) { return x.data[i] - start[i % x.rank]; });
  const Coordinates moved{shifted, x.size, x.rank};
  const Runs same = FindRuns(context, x, Shape(std::vector<int64_t>(x.rank, INT64_MAX)));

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
    if (same.starts_before[x.size] == x.size) return;
    for (int64_t j = 1; j < window.size; ++j) sources[j] = match(j, sources[j - 1] + 1);
  });
  Check(
      context, window.size,
      [=] __device__(int64_t j) { return sources[j] <= (j == 0 ? -1 : sources[j - 1]); },
      "new_indices[{}] + start matches no row of indices after the previous match",
      [] __device__(int64_t j, Numbers numbers) { numbers(j); });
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

void FillEmptyRowsGrad(KernelContext& context) {
  const Tensor& gradient = context.input(1);
  const Ints places = In<int64_t>(context.input(0));
  CheckInRange(context, "reverse_index_map", places,
               {gradient.size(), "the length of grad_values"});
  TakeOutput(context, 0, gradient, places);

  const Span<int64_t> is_named =
      Tabulate(context, gradient.size(), [] __device__(int64_t) { return 0; });
  ForEach(context, places.size(),
          [=] __device__(int64_t n) { AtomicMax(&is_named[places[n]], 1); });
  Tensor& total = context.AllocateOutput(1);
  if (gradient.dtype() == DType::kBool) {
    const Span<const bool> flags = In<bool>(gradient);
    const Ints trues = PointersOfLengths(
        context, flags.size(), [=] __device__(int64_t i) { return flags[i] && is_named[i] == 0; });
    return Generate(context, Out<bool>(total),
                    [=] __device__(int64_t) { return trues[flags.size()] > 0; });
  }
  Tensor added = ScratchTensor(context, gradient.dtype(), gradient.shape());
  TakeInto(context, gradient, added,
           [=] __device__(int64_t i) { return is_named[i] != 0 ? -1 : i; });
  Tensor sum = TensorAt(total.mutable_data(), total.dtype(), {1});
  SumGroups(context, {Upload(context, Shape{0, added.size()}), Iota(context, added.size())}, added,
            sum);
}

const KernelRegistration kCooStructureKernels[] = {
    OnGpu(kPrimSparseReorder, Reorder),
    OnGpu(kPrimSparseReshape, Reshape),
    OnGpu(kPrimSparseConcat, Concat),
    OnGpu(kPrimSparseSplit, Split),
    OnGpu(kPrimSparseSlice, Slice),
    OnGpu(kPrimSparseSliceGrad, SliceGrad),
    OnGpu(kPrimSparseFillEmptyRows, FillEmptyRows),
    OnGpu(kPrimSparseFillEmptyRowsGrad, FillEmptyRowsGrad),
};

}  // namespace
}  // namespace sporadic::gpu
