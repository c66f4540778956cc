#include <sporadic/internal/layer_norm.h>
#include <sporadic/ops/nn.h>
#include <sporadic/rewrite.h>

#include "kernels.h"

// Softmax and layer norm along the last dim. A team of lanes takes each line, and reads it again
// from the cache for each pass.

namespace sporadic::gpu {
namespace {

/// One lane's share of a line.
template <class Float, int kCount>
struct LineShare {
  using Floats = Pack<Float, kCount>;

  /// Of `term(x)` for each x of the whole line.
  template <class Term>
  __device__ Float Reduce(Function function, Float total, const Term& term) const {
    for (int64_t i = lane; i < packs; i += lanes) {
      const Floats x = in[start + i];
      SPORADIC_UNROLL
      for (int j = 0; j < kCount; ++j) total = Fold(function, total, term(x[j]));
    }
    return FoldAcrossLanes(total, lanes, [=](Float a, Float b) { return Fold(function, a, b); });
  }

  /// Writes `map(x, column)` for each x.
  template <class Map>
  __device__ void Write(const Map& map) const {
    for (int64_t i = lane; i < packs; i += lanes) {
      Floats x = in[start + i];
      SPORADIC_UNROLL
      for (int j = 0; j < kCount; ++j) x[j] = map(x[j], i * kCount + j);
      out[start + i] = x;
    }
  }

  Span<const Floats> in;
  Span<Floats> out;
  int64_t start;
  int64_t packs;
  int lane;
  int lanes;
};

template <class Float, int kCount, class Body>
void ForEachLineInPacks(KernelContext& context, const Tensor& x, Tensor& result, Body body) {
  const auto in = In<Pack<Float, kCount>>(x);
  const auto out = Out<Pack<Float, kCount>>(result);
  const int64_t packs = x.dim(-1) / kCount;
  const int bits = std::min(BitsBelow(CeilDiv(packs, 2)), BitsBelow(kWarpSize));
  const auto take_share = [=] __device__(int64_t thread) {
    const int64_t start = (thread >> bits) * packs;
    body(LineShare<Float, kCount>{in, out, start, start < in.size() ? packs : 0,
                                  static_cast<int>(thread & ((1 << bits) - 1)), 1 << bits});
  };
  ForEachLane(context, in.size() / packs << bits, take_share, bits > 0);
}

template <class Float, class Body>
void ForEachLine(KernelContext& context, const Tensor& x, Tensor& result, const Body& body) {
  constexpr int kWidest = 16 / sizeof(Float);
  if (x.dim(-1) % kWidest == 0) return ForEachLineInPacks<Float, kWidest>(context, x, result, body);
  ForEachLineInPacks<Float, 1>(context, x, result, body);
}

template <class Float>
struct LineSoftmax {
  template <int kCount>
  __device__ void operator()(const LineShare<Float, kCount>& line) const {
    const Float largest = line.Reduce(Function::kMaximum, -INFINITY, [](Float x) { return x; });
    const Float sum =
        line.Reduce(Function::kAdd, 0, [&](Float x) { return std::exp(x - largest); });
    if (form == SoftmaxForm::kPlain)
      return line.Write([&](Float x, int64_t) { return std::exp(x - largest) / sum; });
    const Float logarithm = std::log(sum);
    line.Write([&](Float x, int64_t) { return x - largest - logarithm; });
  }

  SoftmaxForm form;
};

/// A few lines that are very long would leave most of the card idle.
template <class Float>
void SoftmaxInPasses(KernelContext& context, SoftmaxForm form, const Tensor& logits,
                     Tensor& result) {
  const int64_t width = logits.dim(-1);
  const AxisSplit split{logits.size() / width, width, 1};
  const Span<const Float> in = In<Float>(logits);
  const Span<const Float> largest = In<Float>(FoldAxis(context, Function::kMaximum, logits, split));
  const Span<Float> out = Out<Float>(result);
  Generate(context, out,
           [=] __device__(int64_t i) { return std::exp(in[i] - largest[i / width]); });
  const Span<const Float> sums = In<Float>(FoldAxis(context, Function::kAdd, result, split));
  Generate(context, out, [=] __device__(int64_t i) {
    const int64_t line = i / width;
    return form == SoftmaxForm::kPlain ? out[i] / sums[line]
                                       : in[i] - largest[line] - std::log(sums[line]);
  });
}

constexpr int64_t kLongestLine = kLongestNormalizedLine;

struct LineNorm {
  template <int kCount>
  __device__ void operator()(const LineShare<float, kCount>& line) const {
    const float mean = line.Reduce(Function::kAdd, 0, [](float x) { return x; }) / width;
    const float squares =
        line.Reduce(Function::kAdd, 0, [&](float x) { return (x - mean) * (x - mean); });
    const float factor = 1 / std::sqrt(squares / width + epsilon);
    line.Write([&](float x, int64_t column) {
      x = (x - mean) * factor;
      if (!scale.empty()) x *= scale[column];
      return bias.empty() ? x : x + bias[column];
    });
  }

  Span<const float> scale;
  Span<const float> bias;
  float width;
  float epsilon;
};

void NormalizeLines(KernelContext& context) {
  const auto [x, scale, bias] = context.inputs<3>();
  Tensor& result = context.AllocateOutput(0);
  if (result.size() == 0) return;
  const auto factor = [&](const Tensor& given) {
    return given.defined() ? In<float>(Widened(context, given)) : Span<const float>();
  };
  const LineNorm norm{factor(scale), factor(bias), static_cast<float>(x.dim(-1)),
                      EpsilonOf(context.node())};
  WriteWidened(context, result,
               [&](Tensor& wide) { ForEachLine<float>(context, Widened(context, x), wide, norm); });
}

const RewriteRegistration kLayerNormRule({"layer norm", Stage::kRaise, backend::kName,
                                          FuseLayerNorm});
const KernelRegistration kLayerNormKernel = OnDevice(kPrimFusedLayerNorm, NormalizeLines);

}  // namespace

void SoftmaxOfLines(KernelContext& context, SoftmaxForm form, const Tensor& logits,
                    Tensor& result) {
  const Tensor x = Widened(context, logits);
  WriteWidened(context, result, [&](Tensor& wide) {
    DispatchNumber<kWorkingFloats>(wide.dtype(), [&]<class Float>() {
      if (x.dim(-1) > kLongestLine) return SoftmaxInPasses<Float>(context, form, x, wide);
      ForEachLine<Float>(context, x, wide, LineSoftmax<Float>{form});
    });
  });
}

}  // namespace sporadic::gpu
