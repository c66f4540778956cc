#include <sporadic/internal/divider.h>
#include <sporadic/ops/gnn.h>

#include "kernels.h"

// The composites of graph networks. Their expansions take dozens of launches, and for an extreme a
// row of features for each edge.

namespace sporadic::gpu {
namespace {

template <class Float>
void AddEnds(KernelContext& context, Indices rows, Indices columns, Tensor& result) {
  const Span<const Float> a = In<Float>(context.input(2));
  const Span<const Float> b = In<Float>(context.input(3));
  const int64_t heads = result.size() / columns.size();
  const Divider by_edge(heads);
  Generate(context, Out<Float>(result), [=] __device__(int64_t i) {
    const Divider::Result at = by_edge(i);
    const auto edge = static_cast<int64_t>(at.quotient);
    return a[RowOf(rows, edge) * heads + at.remainder] + b[columns[edge] * heads + at.remainder];
  });
}

void SumAtEdges(KernelContext& context) {
  const Indices columns = IndexInput(context, 1);
  const Pointers rows = CheckedRows(context, IndexInput(context, 0), columns,
                                    {context.input(3).dim(0), "the rows of b"});
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  DispatchNumber<kWorkingFloats>(
      result.dtype(), [&]<class Float>() { AddEnds<Float>(context, rows, columns, result); });
}

void SoftmaxAtEdges(KernelContext& context) {
  const Tensor& values = context.input(1);
  Softmax(context, CheckedPointers(context, IndexInput(context, 0), values.dim(0)), values,
          context.AllocateOutput(0));
}

class Aggregation final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    is_constant_ = AreConstant(context.node(), {0});
  }
  void Launch(KernelContext& context) const override;

 private:
  bool is_constant_ = false;
  Prepared<KeptTiles> tiles_;
};

void Aggregation::Launch(KernelContext& context) const {
  const auto& reduce = AttrOf<std::string>(context, "reduce");
  const Tensor& values = context.input(2);
  const Tensor& dense = context.input(4);
  Tensor& result = context.AllocateOutput(0);
  const RowGather gather{.pointers = IndexInput(context, 0),
                         .sources = IndexInput(context, 1),
                         .source_bound = kMatrixColumns,
                         .weights = DeviceData(values),
                         .heads = values.rank() == 2 ? values.dim(1) : 1,
                         .divisor = reduce == "mean" ? Divisor::kCount : Divisor::kOne,
                         .checks_pointers = true,
                         .kept_tiles = is_constant_ ? &tiles_ : nullptr};
  if (reduce == "sum" || reduce == "mean" || result.size() == 0 || dense.size() == 0)
    return GatherRows(context, gather, dense, result);
  CheckInRange(context, gather.sources, {dense.dim(0), kMatrixColumns});
  GatherExtremes(context, reduce == "max" ? Function::kMaximum : Function::kMinimum, gather, dense,
                 result);
}

const KernelRegistration kGraphLayerKernels[] = {
    {kPrimEdgeSum, backend::kName, MakeKernel(SumAtEdges), {{kWorkingFloats, "T"}}},
    {kPrimEdgeSoftmax, backend::kName, MakeKernel(SoftmaxAtEdges), {{kWorkingFloats, "T"}}},
    {kPrimSpMM, backend::kName, MakeKernel<Aggregation>(), {{kWorkingFloats, "T"}}},
};

}  // namespace
}  // namespace sporadic::gpu
