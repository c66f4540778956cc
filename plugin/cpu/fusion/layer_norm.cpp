#include <sporadic/internal/layer_norm.h>

#include "algorithms/working.h"
#include "kernels.h"
#include "simd/lines.h"

namespace sporadic::cpu {
namespace {

void NormalizeLines(KernelContext& context) {
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const auto wide = [&](size_t i) {
    return context.input(i).defined() ? Widened(context, context.input(i)) : Tensor();
  };
  const std::array inputs{wide(0), wide(1), wide(2)};
  const NormOfLines norm{Data<float>(inputs[1]), Data<float>(inputs[2]), EpsilonOf(context.node())};
  const int64_t width = result.dim(-1);
  WriteWidened(context, result, [&](Tensor& y) {
    const auto normalize = [&, out = MutableData<float>(y)](int64_t begin, int64_t end) {
      ChooseLineRoutines().normalize(norm, Data<float>(inputs[0]) + begin * width, end - begin,
                                     width, out + begin * width);
    };
    ForEachChunk(context, y.size() / width, normalize, width);
  });
}

const KernelRegistration kLayerNormKernel = OnDevice(kPrimFusedLayerNorm, NormalizeLines);
const RewriteRegistration kLayerNormRule({"layer norm", Stage::kRaise, kCpu, FuseLayerNorm});

}  // namespace
}  // namespace sporadic::cpu
