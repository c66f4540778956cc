#include <sporadic/internal/combiner.h>
#include <sporadic/ops/embedding.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

constexpr const char* kParamsRows = "the rows of params";

/// Divides the weights by their bag's divisor first, so that the sums are rounded only once.
template <class Float>
void GatherNormalized(KernelContext& context, RowGather gather, Divisor divisor, Tensor& result) {
  const Indices bags = gather.pointers;
  const Span<const Float> weights(static_cast<const Float*>(gather.weights), gather.sources.size());
  const Span<double> terms = Tabulate<double>(context, weights.size(), [=] __device__(int64_t k) {
    return divisor == Divisor::kCount ? weights[k] : double{weights[k]} * weights[k];
  });
  Tensor totals = ScratchTensor(context, DType::kFloat64, {result.dim(0)});
  GatherRows(context, {bags, Iota(context, terms.size())},
             TensorAt(terms.data(), DType::kFloat64, {terms.size()}), totals);
  const Span<const double> sums = In<double>(totals);
  const Span<const Float> divisors =
      Tabulate<Float>(context, sums.size(), [=] __device__(int64_t bag) {
        return static_cast<Float>(divisor == Divisor::kCount ? sums[bag] : std::sqrt(sums[bag]));
      });
  gather.weights = Tabulate<Float>(context, weights.size(), [=] __device__(int64_t k) {
                     return weights[k] / divisors[RowOf(bags, k)];
                   }).data();
  GatherRows(context, gather, context.input(0), result, {"ids", kParamsRows});
  const Elements out(result);
  const int64_t width = result.size() / result.dim(0);
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    if (divisors[i / width] == 0) out.SetZero(i);
  });
}

void PoolBags(KernelContext& context, Indices bags, Indices ids, const Tensor& weights,
              Tensor& result) {
  const Divisor divisor = DivisorOf(context.node().attrs);
  RowGather gather{bags, ids};
  if (weights.size() == 0) {
    gather.divisor = divisor;
  } else {
    gather.weights = AsWeights(context, weights);
  }
  if (weights.size() == 0 || divisor == Divisor::kOne || result.size() == 0)
    return GatherRows(context, gather, context.input(0), result, {"ids", kParamsRows});
  (result.dtype() == DType::kFloat64 ? GatherNormalized<double>
                                     : GatherNormalized<float>)(context, gather, divisor, result);
}

void PoolRaggedBags(KernelContext& context) {
  CheckPointers(context, "row_splits", context.input(2), context.input(1).size());
  PoolBags(context, context.input(2), context.input(1), context.input(3),
           context.AllocateOutput(0));
}

void PoolSparseBags(KernelContext& context) {
  const Coordinates x = CheckedCoo(context, 1);
  CheckInRange(context, "ids", context.input(2), {context.input(0).dim(0), kParamsRows});
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const Shape dims = Leading(result.shape(), x.rank - 1);
  const Groups bags = GroupByKey(context, Offsets(context, x, dims, dims.rank()), dims.size());
  const Tensor& weights = context.input(4);
  Tensor rows =
      TensorAt(result.mutable_data(), result.dtype(), {bags.size(), result.size() / bags.size()});
  PoolBags(context, bags.pointers, Taken(context, context.input(2), bags.order),
           weights.size() == 0 ? weights : Taken(context, weights, bags.order), rows);
}

/// A team of lanes takes each entry, and reads its two rows side by side.
template <class Float>
void DotRows(KernelContext& context, Indices rows, Indices columns, const Tensor& left,
             const Tensor& right, Span<Float> out) {
  const Span<const Float> a = In<Float>(Widened(context, left));
  const Span<const Float> b = In<Float>(Widened(context, right));
  const int64_t width = left.dim(1);
  const int bits = std::min(BitsBelow(width / 4), BitsBelow(kWarpSize));
  const int lanes = 1 << bits;
  const auto dot = [=] __device__(int64_t thread) {
    const int64_t k = thread >> bits;
    const int64_t lane = thread & (lanes - 1);
    Float sum = 0;
    for (int64_t j = lane; k < out.size() && j < width; j += lanes)
      sum += a[rows[k] * width + j] * b[columns[k] * width + j];
    for (int mask = 1; mask < lanes; mask *= 2) sum += ShuffleXor(sum, mask);
    if (k < out.size() && lane == 0) out[k] = sum;
  };
  ForEach(context, CeilDiv(out.size() * lanes, kWarpSize) * kWarpSize, dot, lanes > 1);
}

void SampleProducts(KernelContext& context, Indices rows, Indices columns, const Tensor& a,
                    const Tensor& b) {
  WriteWidened(context, context.AllocateOutput(0), [&](Tensor& result) {
    DispatchNumber<kWorkingFloats>(result.dtype(), [&]<class Float>() {
      DotRows(context, rows, columns, a, b, Out<Float>(result));
    });
  });
}

void SampleAtCsr(KernelContext& context) {
  const Indices pointers = context.input(0);
  const Indices columns = context.input(1);
  CheckPointers(context, "indptr", pointers, columns.size());
  CheckInRange(context, "indices", columns, {context.input(3).dim(0), "the rows of b"});
  const Ints rows =
      Tabulate(context, columns.size(), [=] __device__(int64_t k) { return RowOf(pointers, k); });
  SampleProducts(context, rows, columns, context.input(2), context.input(3));
}

void SampleAtCoo(KernelContext& context) {
  const auto [indices, a, b] = context.inputs<3>();
  const Coordinates x = CheckedCoordinates(context, "indices", indices, {a.dim(0), b.dim(0)});
  SampleProducts(context, Column(context, x, 0), Column(context, x, 1), a, b);
}

const KernelRegistration kEmbeddingKernels[] = {
    OnGpu(kPrimEmbeddingBag, PoolRaggedBags),
    OnGpu(kPrimSparseEmbeddingBag, PoolSparseBags),
    OnGpu(kPrimSDDMM, SampleAtCsr),
    OnGpu(kPrimSparseSDDMM, SampleAtCoo),
};

}  // namespace
}  // namespace sporadic::gpu
