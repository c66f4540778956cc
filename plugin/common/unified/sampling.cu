#include <sporadic/internal/updates.h>
#include <sporadic/ops/text.h>
#include <sporadic/ops/train.h>

#include "algorithms/uniform_tiles.h"
#include "kernels.h"

namespace sporadic::SPORADIC_DEVICE {
namespace {

template <bool kIsNormal, class Float>
void DrawInto(KernelContext& context, Span<Float> out) {
  const auto write = [=] __device__(int64_t first, Float* tile, int64_t size) {
    for (int64_t i = 0; kIsNormal && i < size; i += 2) MakeNormal(tile[i], tile[i + 1]);
    for (int64_t i = 0; i < size; ++i) out[first + i] = tile[i];
  };
  ForEachUniformTile<Float>(context, StreamOf(context), std::ssize(out), kIsNormal ? 8 : 0, write);
}

template <bool kIsNormal>
void DrawNumbers(KernelContext& context) {
  Tensor& output = context.AllocateOutput(0);
  DispatchNumber<kWorkingFloats>(
      output.dtype(), [&]<class Float>() { DrawInto<kIsNormal>(context, Out<Float>(output)); });
}

template <class Float>
void Drop(KernelContext& context, Span<const Float> x, Span<Float> output, Span<Float> mask) {
  const double rate = NumberIn(context.input(1));
  const DropoutMask<Float> mask_of(rate);
  const auto drop = [=] __device__(int64_t first, const float* tile, int64_t size) {
    const DropoutMask<Float> local = mask_of;  // It cannot alias the outputs.
    for (int64_t i = 0; i < size; ++i) mask[first + i] = local(tile[i]);
    for (int64_t i = first; i < first + size; ++i) output[i] = x[i] * mask[i];
  };
  RandomStream any{};  // A rate of 0 changes no state, so that runs need not take turns.
  ForEachUniformTile<float>(context, rate > 0 ? StreamOf(context) : any, std::ssize(x), 1, drop);
}

void DropElements(KernelContext& context) {
  const Tensor x = Widened(context, context.input(0));
  WriteWidened(context, context.AllocateOutput(0), [&](Tensor& output) {
    WriteWidened(context, context.AllocateOutput(1), [&](Tensor& mask) {
      DispatchNumber<kWorkingFloats>(x.dtype(), [&]<class Float>() {
        Drop(context, In<Float>(x), Out<Float>(output), Out<Float>(mask));
      });
    });
  });
}

/// `count` numbers below `limit`. The few words that would bias them are passed over, so words are
/// made in rounds until enough have been accepted.
Span<uint32_t> DrawUniform(KernelContext& context, RandomStream stream, int64_t count,
                           uint32_t limit) {
  using Block = r123::Philox4x32::ctr_type;
  const uint32_t lowest_fair = (0 - limit) % limit;
  const Span<uint32_t> draws = Scratch<uint32_t>(context, count);
  for (int64_t drawn = 0, blocks_used = 0; drawn < count;) {
    const int64_t blocks = CeilDiv(count - drawn, 4);
    const Span<Block> words = Tabulate<Block>(
        context, blocks, [=] __device__(int64_t b) { return stream.Block(blocks_used + b); });
    const auto word = [=] __device__(int64_t i) { return words[i / 4].v[i % 4]; };
    const Ints fair =
        Select(context, 4 * blocks, [=] __device__(int64_t i) { return word(i) >= lowest_fair; });
    const int64_t taken = std::min<int64_t>(std::ssize(fair), count - drawn);
    ForEach(context, taken,
            [=] __device__(int64_t i) { draws[drawn + i] = word(fair[i]) % limit; });
    drawn += taken;
    blocks_used += blocks;
  }
  return draws;
}

/// The neighbours of `count` words from `start` on.
struct Windows {
  __device__ int64_t first(int64_t i) const {
    return std::max<int64_t>(i - min_skips - extra[i], 0);
  }
  __device__ int64_t length(int64_t i) const {
    return std::min(i + min_skips + extra[i] + 1, count) - first(i) - skips_self;
  }

  int64_t start;
  int64_t count;
  int64_t min_skips;
  int64_t skips_self;
  Span<uint32_t> extra;
};

template <class Element>
void SetPairs(KernelContext& context, Windows windows, Pointers pairs) {
  const int64_t total = Total(context, pairs);
  const Buffer<const Element> words = ElementsOf<Element>(context, context.input(0));
  WriteElements<Element>(context, 0, {total}, [&](Buffer<Element> tokens) {
    ForEachEntry(context, pairs, total, [=] __device__(int64_t i, int64_t pair) {
      tokens[pair] = words[windows.start + i];
    });
  });
  WriteElements<Element>(context, 1, {total}, [&](Buffer<Element> labels) {
    ForEachEntry(context, pairs, total, [=] __device__(int64_t i, int64_t pair) {
      const int64_t j = windows.first(i) + pair - pairs[i];
      labels[pair] = words[windows.start + (j < i ? j : j + windows.skips_self)];
    });
  });
}

void SkipGrams(KernelContext& context) {
  const Tensor& words = context.input(0);
  const int64_t min_skips = context.input(1).integer(0);
  const int64_t max_skips = context.input(2).integer(0);
  const int64_t start = context.input(3).integer(0);
  const int64_t limit = context.input(4).integer(0);
  const int64_t rest = std::max<int64_t>(words.size() - start, 0);
  const int64_t count = limit < 0 ? rest : std::min(limit, rest);

  RandomStream& stream = StreamOf(context);
  const Windows windows{.start = start,
                        .count = count,
                        .min_skips = min_skips,
                        .skips_self = context.input(5).values<bool>()[0] ? 0 : 1,
                        .extra = DrawUniform(context, stream, count,
                                             static_cast<uint32_t>(max_skips - min_skips + 1))};
  const Pointers pairs =
      PointersOfLengths(context, count, [=] __device__(int64_t i) { return windows.length(i); });
  DispatchElement(words.dtype(),
                  [&]<class Element>() { SetPairs<Element>(context, windows, pairs); });
  if (start <= words.size()) stream.block += count / 4 + 1;
}

void SampleCandidates(KernelContext& context) {
  const LogUniform law(context.node().attrs);
  const Indices classes = IndexInput(context, 0);
  CheckInRange(context, classes, {law.range, "the value of range_max"});
  const Span<int64_t> samples = Out<int64_t>(context.AllocateOutput(0));
  const Span<float> true_counts = Out<float>(context.AllocateOutput(1));
  const Span<float> sampled_counts = Out<float>(context.AllocateOutput(2));

  const RandomStream stream = StreamOf(context);
  const auto draw = [=] __device__(int64_t i) { return DrawClass(stream, law, i); };
  if (!law.is_unique) Generate(context, samples, draw, kDrawCost);
  const int64_t tries = law.is_unique ? DrawDistinct(context, stream, law, samples) : law.samples;
  Generate(
      context, true_counts,
      [=] __device__(int64_t i) { return law.ExpectedCount(classes[i], tries); }, kDrawCost);
  Generate(
      context, sampled_counts,
      [=] __device__(int64_t i) { return law.ExpectedCount(samples[i], tries); }, kDrawCost);
  StreamOf(context).block += LogUniform::kBlocksPerSample * law.samples;
}

template <class Float>
Pointers AccumulateWeights(KernelContext& context, Span<const Float> weights) {
  const int64_t classes = std::ssize(weights);
  Check(
      context, classes, [=] __device__(int64_t c) { return !Lottery::IsWeight(weights[c]); },
      "weights[{}] is negative or not finite",
      [] __device__(int64_t c, Numbers numbers) { numbers(c); });
  const int64_t highest =
      Largest(context, classes, [=] __device__(int64_t c) { return Lottery::RankOf(weights[c]); });
  if (highest == 0) throw Error("weights has no positive element");
  const Lottery lottery(classes, highest);
  return PointersOfLengths(context, classes,
                           [=] __device__(int64_t c) { return lottery.TicketsOf(weights[c]); });
}

const KernelRegistration kUnifiedSamplingKernels[] = {
    OnDevice(kPrimUniformReal, DrawNumbers<false>),
    OnDevice(kPrimStandardNormal, DrawNumbers<true>),
    OnDevice(kPrimDropout, DropElements),
    OnDevice(kPrimSkipGramGenerateCandidates, SkipGrams),
    OnDevice(kPrimLogUniformCandidateSampler, SampleCandidates),
};

}  // namespace

Pointers CumulativeWeights(KernelContext& context) {
  const Tensor& weights = context.input(0);
  return weights.dtype() == DType::kFloat64 ? AccumulateWeights(context, In<double>(weights))
                                            : AccumulateWeights(context, In<float>(weights));
}

}  // namespace sporadic::SPORADIC_DEVICE
