#include <sporadic/ops/ragged.h>

#include <string>
#include <vector>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

/// One partition, as runs of items that share a row. Row ids leave out the rows without items, of
/// which there may be any number.
struct Level {
  Pointers pointers;
  Order row_of_run;
};

Level FromRowIds(KernelContext& context, Ints ids, int64_t rows) {
  const Groups runs = FindPaddedRuns(context, Coordinates::OfVector(ids), {rows});
  const Ints row_of_run = Tabulate(context, runs.size(), [=] __device__(int64_t g) {
    return runs.length(g) > 0 ? ids[runs.first(g)] : 0;
  });
  return {runs.pointers, {row_of_run}};
}

/// Calls `visit(axis, position)` for the coordinates that the slices of one of the last level's
/// runs share, innermost first.
template <class Visit>
__device__ void VisitCoordinates(Span<const Level> levels, int64_t run, const Visit& visit) {
  for (int64_t axis = std::ssize(levels) - 1; axis > 0; --axis) {
    const int64_t item = levels[axis].row_of_run[run];
    const Pointers outer = levels[axis - 1].pointers;
    run = PartitionPoint(0, std::ssize(outer), [&](int64_t i) { return outer[i] <= item; }) - 1;
    visit(axis, item - outer[run]);
  }
  visit(0, levels[0].row_of_run[run]);
}

struct Ragged {
  std::vector<Level> levels;
  Shape shape;
};

/// `types` names the kind of each tensor in the list input `input`. Unknown dims of `shape`, up to
/// the last ragged one, get their natural size.
Ragged CheckedRagged(KernelContext& context, size_t input, const std::vector<std::string>& types,
                     Shape shape) {
  std::vector<Level> levels;
  int64_t rows = kUnknown;
  for (size_t k = 0; k < types.size(); ++k) {
    const std::string name = ElementName(InputName(context, input), k);
    const Indices partition(name, context.input(input, k));
    if (types[k] == "FIRST_DIM_SIZE") {
      rows = ReadIndex(context, partition, 0);
      if (rows < 0) Refuse(name + " = {} is negative", rows);
      continue;
    }
    int64_t items = partition.size();
    if (types[k] == "VALUE_ROWIDS") {
      CheckSortedInRange(context, partition, {rows, "the rows of its level"});
      levels.push_back(FromRowIds(context, AsInt64(context, partition), rows));
    } else {
      rows = MergeDims(partition.size() - 1, "the rows of " + name, rows, "the items before it");
      items = k + 1 == types.size() ? context.input(1).dim(0) : ReadIndex(context, partition, rows);
      levels.push_back({CheckedPointers(context, partition, items), {}});
    }
    if (shape[0] == kUnknown) shape[0] = rows;
    rows = std::max<int64_t>(items, 0);  // A GPU has yet to refuse a negative last split.
  }
  for (int64_t d = 1; d <= std::ssize(levels); ++d) {
    if (shape[d] == kUnknown) shape[d] = LongestRow(context, levels[d - 1].pointers);
  }
  return {std::move(levels), std::move(shape)};
}

template <class Element>
void FillWithDefault(KernelContext& context, const Shape& inner, int64_t size,
                     Buffer<Element> out) {
  const Tensor& filler = context.input(2);
  if (filler.size() == 1) return FillWith<Element>(context, out, size, &filler);
  const Buffer<const Element> elements = ElementsOf<Element>(context, filler);
  const Ints sources =
      OffsetsOfAll(context, inner, BroadcastStrides(filler.shape(), inner.rank()).begin());
  const int64_t width = std::ssize(sources);
  ForEachCell(context, size / width, width, [=] __device__(int64_t slice, int64_t j) {
    out[slice * width + j] = elements[sources[j]];
  });
}

template <class Element>
void PadSlices(KernelContext& context, const Ragged& x, Buffer<Element> out) {
  const Tensor& values = context.input(1);
  const Shape inner(std::span(values.shape().begin() + 1, values.shape().end()));
  FillWithDefault<Element>(context, inner, x.shape.size(), out);

  const Shape all_strides = BroadcastStrides(x.shape, x.shape.rank());
  const Ints strides = Upload(context, all_strides);
  const Ints dims = Upload(context, x.shape);
  const Span<const Level> levels = Upload(context, x.levels);
  const Pointers runs = x.levels.back().pointers;
  const Buffer<const Element> in = ElementsOf<Element>(context, values);
  const int64_t width = inner.size();
  const int64_t longest = x.shape[std::ssize(levels)] * width;
  const auto copy = [=] __device__(int64_t run, int64_t begin, int64_t end) {
    int64_t offset = begin - runs[run] * width;
    int64_t count = std::min(end - begin, longest - offset);
    VisitCoordinates(levels, run, [&](int64_t axis, int64_t position) {
      if (position >= dims[axis]) count = 0;
      if (count > 0) offset += position * strides[axis];
    });
    if (count > 0) CopyElements<Element>(in, begin, count, out, offset);
  };
  ForEachElementRun(context, runs, values.dim(0), width, copy);
}

void RaggedToTensor(KernelContext& context) {
  const auto& types = AttrOf<std::vector<std::string>>(context, "row_partition_types");
  const Ragged x = CheckedRagged(context, 3, types, context.output_shape(0));
  DispatchElement(context.output_dtype(0), [&]<class Element>() {
    WriteElements<Element>(context, 0, x.shape, [&](Buffer<Element> out) {
      if (x.shape.size() > 0) PadSlices<Element>(context, x, out);
    });
  });
}

void RaggedToSparse(KernelContext& context) {
  const Tensor& values = context.input(1);
  const std::vector<std::string> types(context.list_size(0), "ROW_SPLITS");
  const int64_t last = std::ssize(types);  // The last ragged axis.
  Shape shape = Shape::Unknown(last + 1);
  for (int64_t d = 1; d < values.rank(); ++d) shape.push_back(values.dim(d));
  const Ragged x = CheckedRagged(context, 0, types, shape);
  SetDims(context, 2, x.shape);
  context.SetOutput(1, values.Reshape({values.size()}));

  const Span<int64_t> out = Out<int64_t>(context.AllocateOutput(0));
  if (values.size() == 0) return;
  const Ints dims = Upload(context, x.shape);
  const Span<const Level> levels = Upload(context, x.levels);
  const Pointers runs = x.levels.back().pointers;
  const int64_t width = values.size() / values.dim(0);
  const int64_t rank = x.shape.rank();
  const auto write = [=] __device__(int64_t run, int64_t begin, int64_t end) {
    int64_t row = begin * rank;
    VisitCoordinates(levels, run,
                     [&](int64_t axis, int64_t position) { out[row + axis] = position; });
    int64_t rest = begin - runs[run] * width;
    for (int64_t d = rank - 1; d > last; rest /= dims[d--]) out[row + d] = rest % dims[d];
    out[row + last] = rest;
    // Each further row counts up from the one before.
    for (row += rank; row < end * rank; row += rank) {
      int64_t at = row + rank - 1;
      for (; out[at - rank] + 1 == dims[at - row]; --at) out[at] = 0;
      out[at] = out[at - rank] + 1;
      while (--at >= row) out[at] = out[at - rank];
    }
  };
  ForEachElementRun(context, runs, values.dim(0), width, write);
}

const KernelRegistration kUnifiedRaggedKernels[] = {
    OnDevice(kPrimRaggedTensorToTensor, RaggedToTensor),
    OnDevice(kPrimRaggedTensorToSparse, RaggedToSparse),
};

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
