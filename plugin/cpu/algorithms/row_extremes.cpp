#include "algorithms/row_extremes.h"

#include "kernels.h"

namespace sporadic::cpu {
namespace {

template <class Float>
void FoldGathered(KernelContext& context, Function function, const RowGather& gather,
                  const Tensor& table, const Tensor* start, Tensor& output) {
  constexpr int64_t kAhead = 16;
  constexpr int64_t kAtOnce = 256;
  const int64_t width = output.size() / output.dim(0);
  const int64_t head_width = width / gather.heads;
  const MapFunction fold = ChooseMap(function, table.dtype());
  const auto* const weights = static_cast<const Float*>(gather.weights);
  const auto fold_row = [&, rows = Data<Float>(table), all = MutableData<Float>(output)](
                            int64_t row, int64_t begin, int64_t end) {
    Float* const out = all + row * width;
    if (start != nullptr) std::copy_n(Data<Float>(*start) + row * width, width, out);
    if (start == nullptr)
      std::fill_n(out, width, begin == end ? 0 : Neutral<Float>(function, table.dtype()));
    for (int64_t k = begin; k < end; ++k) {
      const Float* const later =
          rows + gather.sources[std::min(k + kAhead, gather.sources.size() - 1)] * width;
      for (int64_t j = 0; j < std::min<int64_t>(width, 64); j += 64 / sizeof(Float))
        __builtin_prefetch(later + j);
      const Float* const in = rows + gather.sources[k] * width;
      if (weights == nullptr) {
        fold(out, in, out, width);
        continue;
      }
      for (int64_t j = 0; j < width;) {
        const int64_t count = std::min(kAtOnce, head_width - j % head_width);
        const Float weight = weights[k * gather.heads + j / head_width];
        std::array<Float, kAtOnce> terms;
        for (int64_t i = 0; i < count; ++i) terms[i] = weight * in[j + i];
        fold(out + j, terms.data(), out + j, count);
        j += count;
      }
    }
  };
  ForEachRow(context, AsInt64(context, gather.pointers), fold_row, 4 + width / 8);
}

}  // namespace

void GatherExtremes(KernelContext& context, Function function, const RowGather& gather,
                    const Tensor& table, const Tensor* start, Tensor& output) {
  CheckInRange(context, gather.sources, {table.dim(0), gather.source_bound});
  if (output.size() == 0) return;
  Dispatch<kWorkingFloats>(table.dtype(), [&]<class Float>() {
    FoldGathered<Float>(context, function, gather, table, start, output);
  });
}

}  // namespace sporadic::cpu
