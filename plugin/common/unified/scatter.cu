#include <sporadic/internal/array.h>
#include <sporadic/ops/array.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

/// Update i is for the slice `targets[i]` of x, which has `width` elements.
struct Scattering {
  Ints targets;
  Groups by_target;
  int64_t width;
};

template <class Element>
void ReplaceSlices(KernelContext& context, Scattering where, Buffer<Element> out) {
  const auto x = ElementsOf<Element>(context, context.input(0));
  const auto updates = ElementsOf<Element>(context, context.input(2));
  ForEach(context, context.input(0).size(), [=] __device__(int64_t i) { out[i] = x[i]; });
  ForEachCell(context, where.by_target.size(), where.width, [=] __device__(int64_t g, int64_t j) {
    if (where.by_target.length(g) == 0) return;
    const int64_t last = where.by_target.last(g);
    out[where.targets[last] * where.width + j] = updates[last * where.width + j];
  });
}

template <class W>
void FoldIntoSlices(KernelContext& context, Function function, Scattering where, Span<const W> x,
                    Span<const W> totals, Span<W> out) {
  Generate(context, out, [=] __device__(int64_t i) { return x[i]; });
  ForEachCell(context, where.by_target.size(), where.width, [=] __device__(int64_t g, int64_t j) {
    if (where.by_target.length(g) == 0) return;
    const int64_t i = where.targets[where.by_target.first(g)] * where.width + j;
    out[i] = Fold(function, x[i], totals[g * where.width + j]);
  });
}

void CombineSlices(KernelContext& context, Function function, const Scattering& where) {
  const Tensor x = Widened(context, context.input(0));
  const Tensor updates =
      Widened(context, context.input(2)).Reshape({std::ssize(where.targets), where.width});
  Tensor totals = ScratchTensor(context, x.dtype(), {where.by_target.size(), where.width});
  FoldGroups(context, function, where.by_target, updates, totals, Start::kFirstOrZero);
  WriteWidened(context, context.AllocateOutput(0), [&](Tensor& result) {
    DispatchNumber<kWorkingDTypes>(x.dtype(), [&]<class W>() {
      FoldIntoSlices(context, function, where, In<W>(x), In<W>(totals), Out<W>(result));
    });
  });
}

void ScatterAtCoordinates(KernelContext& context) {
  const auto [x, indices, updates] = context.inputs<3>();
  if (updates.size() == 0 && indices.size() == 0) return Relabel(context);
  const int64_t depth = indices.dim(indices.rank() - 1);
  const int64_t count = Leading(indices.shape(), indices.rank() - 1).size();
  const Shape dims = Leading(x.shape(), depth);
  const Coordinates at =
      CheckedCoordinates(context, "indices", indices.Reshape({count, depth}), dims);
  if (x.size() == 0) return Relabel(context);

  const Ints targets = depth == 1 ? at.elements : Ints(RowMajorOffsets(context, at, dims));
  // A group for every slice needs no wait, and costs little where there are more updates than that.
  const Groups by_target = depth == 1 && dims[0] <= count
                               ? GroupIds(context, indices, dims[0])
                               : FindRuns(context, Coordinates::OfVector(targets), {dims.size()});
  const Scattering where{targets, by_target, x.size() / dims.size()};
  const Function function = ScatterFunction(AttrOf<std::string>(context, "reduce"));
  if (function != Function::kIdentity) return CombineSlices(context, function, where);
  DispatchElement(x.dtype(), [&]<class Element>() {
    WriteElements<Element>(context, 0, context.output_shape(0), [&](Buffer<Element> out) {
      ReplaceSlices<Element>(context, where, out);
    });
  });
}

const KernelRegistration kScatterKernel = OnDevice(kPrimScatterNd, ScatterAtCoordinates);

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
