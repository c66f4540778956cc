#include <sporadic/internal/combiner.h>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

template <class Float>
void GatherShares(KernelContext& context, RowGather gather, Divisor divisor, const Tensor& params,
                  Tensor& result) {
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

void GatherNormalized(KernelContext& context, const RowGather& gather, Divisor divisor,
                      const Tensor& params, Tensor& result) {
  Dispatch<kWorkingFloats>(WorkingDType(result.dtype()), [&]<class Float>() {
    GatherShares<Float>(context, gather, divisor, params, result);
  });
}

}  // namespace sporadic::cpu
