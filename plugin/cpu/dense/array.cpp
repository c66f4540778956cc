#include <sporadic/internal/array.h>
#include <sporadic/internal/reduction.h>

#include "algorithms/strided.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// Whether the walk swaps the last two dims of a tensor with all its elements.
bool SwapsLastDims(const Strided& view) {
  const int64_t last = view.dims.rank() - 1;
  return (last == 1 || (last == 2 && view.strides[0] == view.dims[1] * view.dims[2])) &&
         view.strides[last - 1] == 1 && view.strides[last] == view.dims[last - 1];
}

void CopyView(KernelContext& context) {
  const Tensor& x = context.input(0);
  const Shape& shape = context.output_shape(0);
  const int64_t size = shape.size();
  const Strided view = size > 0 ? ViewOf(context) : Strided();
  if (size == x.size() && (size == 0 || view.is_contiguous())) return Relabel(context);
  if (size == x.size() && SwapsLastDims(view) && x.dtype() != DType::kString) {
    const int64_t rows = view.dims[view.dims.rank() - 1];
    const int64_t columns = view.dims[view.dims.rank() - 2];
    return TransposeDense(context, x.Reshape({size / rows / columns, rows, columns}),
                          context.AllocateOutput(0));
  }
  DispatchElement(x.dtype(), [&]<class Element>() {
    WriteElements<Element>(context, 0, shape,
                           [&, in = ElementsOf<Element>(context, x)](Element* out) {
                             ForEachChunk(context, size, [&](int64_t begin, int64_t end) {
                               ReadStrided(view, in, begin, end - begin, out + begin);
                             });
                           });
  });
}

/// Copies `count` elements as rows of `width`, which are `stride` apart in `out`.
template <class Element>
void SpreadRows(const KernelContext& context, const Element* in, int64_t count, int64_t width,
                int64_t stride, Element* out) {
  ForEachChunk(context, count, [=](int64_t begin, int64_t end) {
    if (width == 1) {
      for (int64_t i = begin; i < end; ++i) out[i * stride] = in[i];
      return;
    }
    for (int64_t row = begin / width; begin < end; ++row) {
      const int64_t stop = std::min(end, (row + 1) * width);
      std::copy(in + begin, in + stop, out + row * stride + (begin - row * width));
      begin = stop;
    }
  });
}

/// Concat and Stack.
void JoinPieces(KernelContext& context) {
  const Shape& shape = context.output_shape(0);
  if (context.list_size(0) == 1) return Relabel(context);
  DispatchElement(context.output_dtype(0), [&]<class Element>() {
    WriteElements<Element>(context, 0, shape, [&](Element* out) {
      if (shape.size() == 0) return;
      const AxisSplit split = SplitAtAxis(shape, context.node().attrs);
      for (size_t i = 0; i < context.list_size(0); ++i) {
        const Tensor& piece = context.input(0, i);
        const int64_t width = piece.size() / split.outer;
        SpreadRows(context, ElementsOf<Element>(context, piece), piece.size(), width,
                   split.length * split.inner, out);
        out += width;
      }
    });
  });
}

void GatherSlices(KernelContext& context) {
  const Indices given = IndexInput(context, 1);
  const GatherLayout layout(context.input(0).shape(), context.input(1).shape(),
                            context.node().attrs);
  CheckInRange(context, given, {layout.length, "the dim axis of params"});
  if (context.output_shape(0).size() == 0) return TakeRows(context, {});
  const Ints indices = AsInt64(context, given);
  if (layout.outer == 1) return TakeRows(context, indices);
  const std::span<int64_t> rows = context.Scratch<int64_t>(layout.rows());
  ForEachChunk(context, layout.rows(), [=](int64_t i, int64_t end) {
    while (i < end) {  // Up to the end of the indices, a run needs no division.
      const int64_t first = layout.FirstRow(i);
      const int64_t* index = &indices[layout.IndexOf(i)];
      for (const int64_t stop = std::min(end, i - i % layout.count + layout.count); i < stop; ++i)
        rows[i] = first + *index++;
    }
  });
  TakeRows(context, rows);
}

const bool kStridedKernels = [] {
  for (const PrimitivePtr* primitive : kStridedOperators) {
    const KernelRegistration kernel(*primitive, kCpu, MakeKernel(CopyView));
  }
  return true;
}();

const KernelRegistration kArrayKernels[] = {
    {kPrimConcat, kCpu, MakeKernel(JoinPieces)},
    {kPrimStack, kCpu, MakeKernel(JoinPieces)},
    {kPrimGather, kCpu, MakeKernel(GatherSlices)},
};

}  // namespace

void TakeRows(KernelContext& context, Ints rows) {
  const Tensor& params = context.input(0);
  const Shape& shape = context.output_shape(0);
  const int64_t count = std::ssize(rows);
  const int64_t width = count == 0 ? 0 : shape.size() / count;
  if (width == 1 && params.dtype() != DType::kString)
    return Take(context, params, rows, context.AllocateOutput(0));
  if (params.dtype() == DType::kString) {
    const auto string_at = [=, strings = Strings(params)](int64_t i) {
      return strings[rows[i / width] * width + i % width];
    };
    return SetStrings(context, 0, shape,
                      Tabulate<std::string_view>(context, shape.size(), string_at));
  }
  const int64_t bytes = width * SizeOf(params.dtype());
  if (bytes >= 16 * kChunkSize) {  // A few such rows would leave threads idle.
    char* const out = MutableData<char>(context.AllocateOutput(0));
    for (int64_t i = 0; i < count; ++i) {
      ForEachChunk(context, width,
                   [=, in = Data<char>(params) + rows[i] * bytes, size = bytes / width](
                       int64_t begin, int64_t end) {
                     std::copy(in + begin * size, in + end * size, out + i * bytes + begin * size);
                   });
    }
    return;
  }
  const auto copy_row = [=, in = Data<char>(params),
                         out = MutableData<char>(context.AllocateOutput(0))](int64_t i) {
    const char* const later = in + rows[std::min(i + kLookahead / 2, count - 1)] * bytes;
    for (int64_t line = 0; line < std::min<int64_t>(bytes, 256); line += 64)
      __builtin_prefetch(later + line);
    std::copy_n(in + rows[i] * bytes, bytes, out + i * bytes);
  };
  ForEach(context, count, copy_row, 4 + width / 4);
}

}  // namespace sporadic::cpu
