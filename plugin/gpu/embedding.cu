#include "kernels.h"

namespace sporadic::gpu {
namespace {

template <class Float>
void GatherShares(KernelContext& context, RowGather gather, Divisor divisor, const Tensor& params,
                  Tensor& result) {
  const Pointers bags = AsInt64(context, gather.pointers);
  const Span<const Float> weights(static_cast<const Float*>(gather.weights), gather.sources.size());
  const Span<double> terms = Tabulate<double>(context, weights.size(), [=] __device__(int64_t k) {
    return divisor == Divisor::kCount ? weights[k] : double{weights[k]} * weights[k];
  });
  Tensor totals = ScratchTensor(context, DType::kFloat64, {result.dim(0)});
  SumGroups(context, {bags, {}}, TensorAt(terms.data(), DType::kFloat64, {terms.size()}), totals);
  const Span<const double> sums = In<double>(totals);
  const Span<const Float> divisors =
      Tabulate<Float>(context, sums.size(), [=] __device__(int64_t bag) {
        return static_cast<Float>(divisor == Divisor::kCount ? sums[bag] : std::sqrt(sums[bag]));
      });
  gather.weights = Tabulate<Float>(context, weights.size(), [=] __device__(int64_t k) {
                     // Entries may follow the last bag.
                     return weights[k] / divisors[std::min(RowOf(bags, k), divisors.size() - 1)];
                   }).data();
  GatherRows(context, gather, params, result);
  const Elements out(result);
  const int64_t width = result.size() / result.dim(0);
  ForEach(context, out.size(), [=] __device__(int64_t i) {
    if (divisors[i / width] == 0) out.SetZero(i);
  });
}

/// A team of lanes takes each entry, and reads its two rows side by side.
template <class Float>
void DotInTeams(KernelContext& context, Coordinates pairs, Span<const Float> a, Span<const Float> b,
                int64_t width, Span<Float> out) {
  const int bits = std::min(BitsBelow(width / 4), BitsBelow(kWarpSize));
  const int lanes = 1 << bits;
  const auto dot = [=] __device__(int64_t thread) {
    const int64_t k = thread >> bits;
    const int64_t lane = thread & (lanes - 1);
    Float sum = 0;
    for (int64_t j = lane; k < out.size() && j < width; j += lanes)
      sum += a[pairs(k, 0) * width + j] * b[pairs(k, 1) * width + j];
    sum = FoldAcrossLanes(sum, lanes, std::plus());
    if (k < out.size() && lane == 0) out[k] = sum;
  };
  ForEachLane(context, out.size() * lanes, dot, lanes > 1);
}

}  // namespace

void GatherNormalized(KernelContext& context, const RowGather& gather, Divisor divisor,
                      const Tensor& params, Tensor& result) {
  DispatchNumber<kWorkingFloats>(WorkingDType(result.dtype()), [&]<class Float>() {
    GatherShares<Float>(context, gather, divisor, params, result);
  });
}

void DotRows(KernelContext& context, Coordinates pairs, const Tensor& a, const Tensor& b,
             Tensor& result) {
  DispatchNumber<kWorkingFloats>(result.dtype(), [&]<class Float>() {
    DotInTeams(context, pairs, In<Float>(a), In<Float>(b), a.dim(1), Out<Float>(result));
  });
}

}  // namespace sporadic::gpu
