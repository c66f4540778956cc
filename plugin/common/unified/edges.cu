#include <sporadic/ops/gnn.h>

#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

/// On a GPU, the host waits for their number.
Ints NodesWithoutLoops(KernelContext& context, Ints rows, Ints columns, int64_t nodes) {
  const Ints looped = Tabulate(context, std::ssize(rows), [=] __device__(int64_t k) {
    return rows[k] == columns[k] ? rows[k] : nodes;
  });
  const Ints loops = CountKeys(context, looped, nodes + 1);
  return Select(context, nodes, [=] __device__(int64_t node) { return loops[node] == 0; });
}

/// Entries past the end of `weights` get ones.
template <class T>
void WriteEdgeWeights(KernelContext& context, Order order, Span<const T> weights, Span<T> out) {
  Generate(context, out, [=] __device__(int64_t k) {
    return order[k] < std::ssize(weights) ? weights[order[k]] : static_cast<T>(1.0F);
  });
}

void EdgesToMatrix(KernelContext& context) {
  const auto [edges, shape, weights] = context.inputs<3>();
  const int64_t height = shape.integer(0);
  const int64_t count = edges.dim(1);
  const Ints ends = AsInt64(context, IndexInput(context, 0));
  const auto checked = [&](int64_t end, Bound bound) {
    const Ints own = ends.subspan(end * count, count);
    CheckInRange(context, {ElementName("edges", end), own}, bound);
    return own;
  };
  const auto flag = [&](const char* name) { return std::get<bool>(context.node().attrs.at(name)); };
  const int64_t row_end = flag("transpose") ? 1 : 0;
  const Ints rows = checked(row_end, {height, "the rows of the matrix"});
  const Ints columns = checked(1 - row_end, {shape.integer(shape.size() - 1), kMatrixColumns});

  const Ints loops =
      flag("self_loops") ? NodesWithoutLoops(context, rows, columns, height) : Ints();
  const int64_t entries = count + std::ssize(loops);
  const Span<int64_t> keys = Tabulate(context, entries, [=] __device__(int64_t k) {
    return k < count ? rows[k] : loops[k - count];
  });
  const Groups groups = GroupByKey(context, keys, height);
  const Order order = groups.order;
  SetBatchPointers(context, 1, height, groups.pointers);
  Generate(context, Out<int64_t>(context.AllocateOutput(3, {entries})), [=] __device__(int64_t k) {
    return order[k] < count ? columns[order[k]] : loops[order[k] - count];
  });
  Tensor& values = context.AllocateOutput(4, {entries});
  DispatchNumber<dtypes::kReal>(values.dtype(), [&]<class T>() {
    WriteEdgeWeights(context, order, weights.defined() ? In<T>(weights) : Span<const T>(),
                     Out<T>(values));
  });
}

const KernelRegistration kUnifiedEdgeKernels[] = {OnDevice(kPrimEdgesToCSR, EdgesToMatrix)};

}  // namespace
}  // namespace sporadic::SPORADIC_DEVICE
