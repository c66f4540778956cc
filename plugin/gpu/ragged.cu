#include <sporadic/ops/ragged.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

struct Level {
  Indices partition;
  bool has_row_ids;

  __device__ int64_t row_of(int64_t item) const {
    return has_row_ids ? partition[item] : RowOf(partition, item);
  }
  __device__ int64_t start(int64_t row) const {
    return has_row_ids ? CountBelow(partition, row) : partition[row];
  }
};

/// Calls `visit(axis, position)` for the coordinates of a value slice, innermost first.
template <class Visit>
__device__ void VisitCoordinates(Span<const Level> levels, int64_t item, const Visit& visit) {
  for (int64_t axis = levels.size(); axis > 0; --axis) {
    const int64_t row = levels[axis - 1].row_of(item);
    visit(axis, item - levels[axis - 1].start(row));
    item = row;
  }
  visit(0, item);
}

struct Ragged {
  int64_t outer_rows = 0;
  std::vector<Level> levels;
};

/// `types` names the kind of each tensor in the list input `input`. It waits only where the number
/// of a level's rows follows from no shape.
Ragged CheckedRagged(KernelContext& context, size_t input, const std::vector<std::string>& types,
                     int64_t slices) {
  Ragged x;
  int64_t rows = kUnknown;
  for (size_t k = 0; k < types.size(); ++k) {
    const std::string name = ElementName(InputName(context, input), k);
    const Indices partition = context.input(input, k);
    if (types[k] == "FIRST_DIM_SIZE") {
      rows = ReadIndex(context, partition, 0);
      if (rows < 0) throw Error(name + " = " + std::to_string(rows) + " is negative");
      continue;
    }
    const bool has_row_ids = types[k] == "VALUE_ROWIDS";
    int64_t items = partition.size();
    if (has_row_ids) {
      CheckSortedInRange(context, name, partition, {rows, "the rows of its level"});
    } else {
      rows = MergeDims(partition.size() - 1, "the rows of " + name, rows, "the items before it");
      items = k + 1 == types.size() ? slices : ReadIndex(context, partition, rows);
      CheckPointers(context, name, partition, items);
    }
    if (x.levels.empty()) x.outer_rows = rows;
    x.levels.push_back({partition, has_row_ids});
    rows = items;
  }
  return x;
}

int64_t WidthOf(KernelContext& context, Level level) {
  if (!level.has_row_ids) return LongestRow(context, level.partition);
  return Largest(context, level.partition.size(), [=] __device__(int64_t item) {
    return item + 1 - level.start(level.row_of(item));
  });
}

/// Gives the unknown ones of the outer dims their natural size.
Shape Completed(KernelContext& context, const Ragged& x, Shape shape) {
  if (shape[0] == kUnknown) shape[0] = x.outer_rows;
  for (int64_t d = 1; d <= std::ssize(x.levels); ++d) {
    if (shape[d] == kUnknown) shape[d] = WidthOf(context, x.levels[d - 1]);
  }
  return shape;
}

Shape InnerDims(const Tensor& values) {
  return Shape(std::span(values.shape().begin() + 1, values.shape().end()));
}

void RaggedToTensor(KernelContext& context) {
  const Tensor& values = context.input(1);
  const Tensor& filler = context.input(2);
  const Ragged x = CheckedRagged(
      context, 3, AttrOf<std::vector<std::string>>(context, "row_partition_types"), values.dim(0));
  Tensor& y = context.AllocateOutput(0, Completed(context, x, context.output_shape(0)));
  if (y.size() == 0) return;
  const Shape inner = InnerDims(values);
  const Ints defaults =
      OffsetsOfAll(context, inner, BroadcastStrides(filler.shape(), inner.rank()));
  const int64_t width = defaults.size();
  TakeInto(context, filler, y, [=] __device__(int64_t i) { return defaults[i % width]; });

  const Span<const Level> levels = Upload(context, x.levels);
  const Unravel result(context, y.shape());
  const Elements in(values);
  const Elements out(y);
  ForEach(context, in.size(), [=] __device__(int64_t i) {
    int64_t offset = i % width;
    bool is_inside = true;
    VisitCoordinates(levels, i / width, [&](int64_t axis, int64_t position) {
      is_inside = is_inside && position < result.dims[axis];
      if (is_inside) offset += position * result.strides[axis];
    });
    if (is_inside) out.Set(offset, in, i);
  });
}

void RaggedToSparse(KernelContext& context) {
  const Tensor& values = context.input(1);
  const Ragged x = CheckedRagged(
      context, 0, std::vector<std::string>(context.list_size(0), "ROW_SPLITS"), values.dim(0));
  const int64_t outer = std::ssize(x.levels) + 1;
  const Shape inner = InnerDims(values);
  Shape dims = Shape::Unknown(outer);
  for (const int64_t dim : inner) dims.push_back(dim);
  SetDims(context, 2, Completed(context, x, dims));
  context.SetOutput(1, values.Reshape({values.size()}));

  const Span<int64_t> out = Out<int64_t>(context.AllocateOutput(0));
  if (values.size() == 0) return;
  const Span<const Level> levels = Upload(context, x.levels);
  const Unravel unravel(context, inner);
  const int64_t width = inner.size();
  const int64_t rank = dims.rank();
  ForEach(context, values.size(), [=] __device__(int64_t i) {
    VisitCoordinates(levels, i / width,
                     [&](int64_t axis, int64_t position) { out[i * rank + axis] = position; });
    for (int64_t d = outer; d < rank; ++d) out[i * rank + d] = unravel(i, d - outer);
  });
}

const KernelRegistration kRaggedKernels[] = {
    OnGpu(kPrimRaggedTensorToTensor, RaggedToTensor),
    OnGpu(kPrimRaggedTensorToSparse, RaggedToSparse),
};

}  // namespace
}  // namespace sporadic::gpu
