#include <sporadic/internal/combiner.h>
#include <sporadic/ops/embedding.h>

#include "algorithms/bags.h"
#include "algorithms/working.h"
#include "kernels.h"
#include "simd/dots.h"

namespace sporadic::cpu {
namespace {

void Pool(KernelContext& context, Pointers bags, const Indices& ids, const Tensor& weights,
          Tensor& result) {
  PoolBags(context, {.pointers = bags, .sources = ids, .source_bound = kParamsRows}, weights,
           DivisorOf(context.node().attrs), context.input(0), result);
}

void PoolRaggedBags(KernelContext& context) {
  const Indices ids = IndexInput(context, 1);
  const Pointers bags = CheckedPointers(context, IndexInput(context, 2), ids.size());
  Pool(context, bags, ids, context.input(3), context.AllocateOutput(0));
}

void PoolSparseBags(KernelContext& context) {
  const Coordinates x = CheckedCoo(context, 1);
  const Bound bound{context.input(0).dim(0), kParamsRows};
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return CheckInRange(context, IndexInput(context, 2), bound);
  const int64_t count = Shape(std::span(x.dims.begin(), x.rank - 1)).size();
  const Groups bags = GroupByKey(context, LeadingOffsets(context, x, x.rank - 1), count);
  // So that the message has an id's own position.
  if (!bags.order.is_identity()) CheckInRange(context, IndexInput(context, 2), bound);
  const Tensor ids = Permuted(context, context.input(2), bags.order);
  const Tensor& weights = context.input(4);
  Tensor rows = TensorAt(result.mutable_data(), result.dtype(), {count, result.size() / count});
  Pool(context, bags.pointers, {"ids", ids},
       weights.size() == 0 ? weights : Permuted(context, weights, bags.order), rows);
}

void SampleProducts(KernelContext& context, const int64_t* pairs, const Tensor& a,
                    const Tensor& b) {
  const Tensor wide[] = {Widened(context, a), Widened(context, b)};
  WriteWidened(context, context.AllocateOutput(0), [&](Tensor& result) {
    const RowDots task{wide[0].data(), wide[1].data(), a.dim(1), pairs, result.mutable_data()};
    const DotsFunction dots = ChooseDots(result.dtype());
    ForEachChunk(
        context, result.size(), [&](int64_t begin, int64_t end) { dots(task, begin, end); },
        4 + task.width / 8);
  });
}

void SampleAtCsr(KernelContext& context) {
  const Indices columns = IndexInput(context, 1);
  const Pointers rows = CheckedPointers(context, IndexInput(context, 0), columns.size());
  CheckInRange(context, columns, {context.input(3).dim(0), "the rows of b"});
  const std::span<int64_t> pairs = context.Scratch<int64_t>(2 * columns.size());
  ForEachEntry(context, rows, [=](int64_t row, int64_t k) {
    pairs[2 * k] = row;
    pairs[2 * k + 1] = columns[k];
  });
  SampleProducts(context, pairs.data(), context.input(2), context.input(3));
}

void SampleAtCoo(KernelContext& context) {
  const auto [indices, a, b] = context.inputs<3>();
  SampleProducts(context,
                 CheckedCoordinates(context, "indices", indices, {a.dim(0), b.dim(0)}).data, a, b);
}

const KernelRegistration kEmbeddingKernels[] = {
    {kPrimEmbeddingBag, kCpu, MakeKernel(PoolRaggedBags)},
    {kPrimSparseEmbeddingBag, kCpu, MakeKernel(PoolSparseBags)},
    {kPrimSDDMM, kCpu, MakeKernel(SampleAtCsr)},
    {kPrimSparseSDDMM, kCpu, MakeKernel(SampleAtCoo)},
};

}  // namespace
}  // namespace sporadic::cpu
