#include <sporadic/internal/log_uniform.h>
#include <sporadic/ops/text.h>

#include "algorithms/random.h"
#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// `count` numbers below `limit`. The few words that would bias them are passed over, so words are
/// tried in rounds until enough have been accepted.
Ints DrawUniform(KernelContext& context, RandomStream stream, int64_t count, uint32_t limit) {
  const uint32_t lowest_fair = (0 - limit) % limit;
  const Span<int64_t> draws = Scratch<int64_t>(context, count);
  for (int64_t drawn = 0, tried = 0; drawn < count;) {
    const Ints fair = Select(context, count - drawn, [=] __device__(int64_t i) {
      return stream.Word(tried + i) >= lowest_fair;
    });
    ForEach(context, fair.size(),
            [=] __device__(int64_t i) { draws[drawn + i] = stream.Word(tried + fair[i]) % limit; });
    tried += count - drawn;
    drawn += fair.size();
  }
  return draws;
}

void SkipGrams(KernelContext& context) {
  const Elements words(context.input(0));
  const int64_t min_skips = context.input(1).integer(0);
  const int64_t max_skips = context.input(2).integer(0);
  const int64_t start = context.input(3).integer(0);
  const int64_t limit = context.input(4).integer(0);
  const int64_t skips_self = context.input(5).values<bool>()[0] ? 0 : 1;
  const int64_t rest = std::max<int64_t>(words.size() - start, 0);
  const int64_t count = limit < 0 ? rest : std::min(limit, rest);

  auto& stream = *static_cast<RandomStream*>(context.MutableState());
  const Ints extra =
      DrawUniform(context, stream, count, static_cast<uint32_t>(max_skips - min_skips + 1));
  const auto first_neighbour = [=] __device__(int64_t i) {
    return std::max<int64_t>(i - min_skips - extra[i], 0);
  };
  const Ints pairs = PointersOfLengths(context, count, [=] __device__(int64_t i) {
    return std::min(i + min_skips + extra[i] + 1, count) - first_neighbour(i) - skips_self;
  });
  const Shape shape{Total(context, pairs)};
  const Elements tokens(context.AllocateOutput(0, shape));
  const Elements labels(context.AllocateOutput(1, shape));
  ForEach(context, tokens.size(), [=] __device__(int64_t pair) {
    const int64_t i = RowOf(pairs, pair);
    const int64_t j = first_neighbour(i) + pair - pairs[i];
    tokens.Set(pair, words, start + i);
    labels.Set(pair, words, start + (j < i ? j : j + skips_self));
  });
  if (start <= words.size()) stream.block += count / 4 + 1;
}

Ints DrawClasses(KernelContext& context, RandomStream stream, LogUniform law, int64_t count) {
  return Tabulate(context, count, [=] __device__(int64_t i) {
    return law.Draw(stream.Word(2 * i), stream.Word(2 * i + 1));
  });
}

void SampleCandidates(KernelContext& context) {
  const LogUniform law(context.node().attrs);
  const Indices classes = context.input(0);
  CheckInRange(context, "true_classes", classes, {law.range, "the value of range_max"});
  const Span<int64_t> samples = Out<int64_t>(context.AllocateOutput(0));
  const Span<float> true_counts = Out<float>(context.AllocateOutput(1));
  const Span<float> sampled_counts = Out<float>(context.AllocateOutput(2));

  auto& stream = *static_cast<RandomStream*>(context.MutableState());
  Ints draws = DrawClasses(context, stream, law, law.samples);
  Ints accepted = law.is_unique ? Ints() : Iota(context, law.samples);
  // Ever more are drawn at once, until enough of them are the first of their class.
  while (accepted.size() < law.samples) {
    draws = DrawClasses(context, stream, law, 2 * draws.size());
    const Sorted sorted =
        SortPairs(context, draws, Iota(context, draws.size()), BitsBelow(law.range));
    accepted = Select(context, draws.size(), [=] __device__(int64_t i) {
      return sorted.values[FindKey(sorted.keys, draws[i])] == i;
    });
  }
  ForEach(context, std::max(law.samples, classes.size()), [=] __device__(int64_t i) {
    const int64_t tries = accepted[law.samples - 1] + 1;
    if (i < classes.size()) true_counts[i] = law.ExpectedCount(classes[i], tries);
    if (i >= law.samples) return;
    samples[i] = draws[accepted[i]];
    sampled_counts[i] = law.ExpectedCount(samples[i], tries);
  });
  stream.block += LogUniform::kBlocksPerSample * law.samples;
}

const KernelRegistration kTextKernels[] = {
    OnGpu(kPrimSkipGramGenerateCandidates, SkipGrams),
    OnGpu(kPrimLogUniformCandidateSampler, SampleCandidates),
};

}  // namespace
}  // namespace sporadic::gpu
