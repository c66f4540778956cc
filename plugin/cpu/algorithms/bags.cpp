#include "algorithms/bags.h"

#include "algorithms/rows.h"
#include "algorithms/working.h"

namespace sporadic::cpu {
namespace {

/// Divides the weights by their bag's divisor first, so that the sums are rounded only once.
template <class Float>
void GatherNormalized(KernelContext& context, RowGather gather, Divisor divisor,
                      const Tensor& params, Tensor& result) {
  const auto* const weights = static_cast<const Float*>(gather.weights);
  const std::span<Float> shares = context.Scratch<Float>(gather.sources.size());
  const std::span<bool> is_void = context.Scratch<bool>(result.dim(0));
  ForEachRow(
      context, AsInt64(context, gather.pointers), [=](int64_t bag, int64_t begin, int64_t end) {
        double sum = 0;
        for (int64_t k = begin; k < end; ++k)
          sum += divisor == Divisor::kCount ? weights[k] : double{weights[k]} * weights[k];
        const auto total = static_cast<Float>(divisor == Divisor::kCount ? sum : std::sqrt(sum));
        for (int64_t k = begin; k < end; ++k) shares[k] = weights[k] / total;
        is_void[bag] = total == 0 && begin < end;
      });
  gather.weights = shares.data();
  GatherRows(context, gather, params, result);
  const int64_t row_bytes = result.byte_size() / result.dim(0);
  ForEach(context, result.dim(0), [=, out = MutableData<char>(result)](int64_t bag) {
    if (is_void[bag]) std::fill_n(out + bag * row_bytes, row_bytes, 0);
  });
}

}  // namespace

void PoolBags(KernelContext& context, RowGather gather, const Tensor& weights, Divisor divisor,
              const Tensor& params, Tensor& result) {
  if (weights.size() == 0) {
    gather.divisor = divisor;
  } else {
    gather.weights = AsWeights(context, weights);
  }
  if (weights.size() == 0 || divisor == Divisor::kOne || result.size() == 0)
    return GatherRows(context, gather, params, result);
  Dispatch<kWorkingFloats>(WorkingDType(result.dtype()), [&]<class Float>() {
    GatherNormalized<Float>(context, gather, divisor, params, result);
  });
}

}  // namespace sporadic::cpu
