#include <sporadic/internal/log_uniform.h>
#include <sporadic/ops/text.h>

#include "algorithms/hash_tables.h"
#include "algorithms/random.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

/// `count` numbers below `limit`. The few words that would bias them are passed over, so words are
/// made in rounds until enough have been accepted.
std::span<uint32_t> DrawUniform(KernelContext& context, const RandomStream& stream, int64_t count,
                                uint32_t limit) {
  const uint32_t lowest_fair = -limit % limit;
  const std::span<uint32_t> draws = context.Scratch<uint32_t>(count);
  for (int64_t drawn = 0, blocks_used = 0; drawn < count;) {
    const int64_t blocks = CeilDiv(count - drawn, 4);
    const auto words = Tabulate<r123::Philox4x32::ctr_type>(
        context, blocks, [=](int64_t b) { return stream.Block(blocks_used + b); });
    const auto word = [=](int64_t i) { return words[i / 4][i % 4]; };
    const auto fair =
        Select(context, 4 * blocks, [=](int64_t i) { return word(i) >= lowest_fair; });
    const int64_t taken = std::min(std::ssize(fair), count - drawn);
    ForEach(context, taken, [=](int64_t i) { draws[drawn + i] = word(fair[i]) % limit; });
    drawn += taken;
    blocks_used += blocks;
  }
  return draws;
}

void SkipGrams(KernelContext& context) {
  const Tensor& words = context.input(0);
  const int64_t min_skips = context.input(1).integer(0);
  const int64_t max_skips = context.input(2).integer(0);
  const int64_t start = context.input(3).integer(0);
  const int64_t limit = context.input(4).integer(0);
  const int64_t skips_self = *Data<bool>(context.input(5)) ? 0 : 1;
  const int64_t rest = std::max<int64_t>(words.size() - start, 0);
  const int64_t count = limit < 0 ? rest : std::min(limit, rest);

  auto& stream = *static_cast<RandomStream*>(context.MutableState());
  const auto extra =
      DrawUniform(context, stream, count, static_cast<uint32_t>(max_skips - min_skips + 1));
  const auto first_neighbour = [=](int64_t i) {
    return std::max<int64_t>(i - min_skips - extra[i], 0);
  };
  const Pointers pairs = PointersOfLengths(context, count, [=](int64_t i) {
    return std::min(i + min_skips + extra[i] + 1, count) - first_neighbour(i) - skips_self;
  });

  DispatchElement(words.dtype(), [&]<class Element>() {
    const Element* const taken = ElementsOf<Element>(context, words) + (words.size() - rest);
    WriteElements<Element>(context, 0, {pairs.back()}, [&](Element* tokens) {
      ForEachEntry(context, pairs, [=](int64_t i, int64_t pair) { tokens[pair] = taken[i]; });
    });
    WriteElements<Element>(context, 1, {pairs.back()}, [&](Element* labels) {
      ForEachEntry(context, pairs, [=](int64_t i, int64_t pair) {
        const int64_t j = first_neighbour(i) + pair - pairs[i];
        labels[pair] = taken[j < i ? j : j + skips_self];
      });
    });
  });
  if (start <= words.size()) stream.block += count / 4 + 1;
}

void SampleCandidates(KernelContext& context) {
  const LogUniform law(context.node().attrs);
  const Indices classes = IndexInput(context, 0);
  CheckInRange(context, classes, {law.range, "the value of range_max"});
  auto* const samples = MutableData<int64_t>(context.AllocateOutput(0));
  auto* const true_counts = MutableData<float>(context.AllocateOutput(1));
  auto* const sampled_counts = MutableData<float>(context.AllocateOutput(2));

  auto& stream = *static_cast<RandomStream*>(context.MutableState());
  const auto draw = [=](int64_t attempt) {
    const auto words = stream.Block(attempt / 2);
    return law.Draw(words[attempt % 2 * 2], words[attempt % 2 * 2 + 1]);
  };
  constexpr int64_t kDrawCost = 32;
  int64_t tries = 0;
  if (law.is_unique) {
    KeySet<int64_t> seen(law.samples, context.working_memory());
    for (Heartbeat beat(context); std::ssize(seen) < law.samples; ++tries, beat(kDrawCost)) {
      seen.insert(samples[seen.size()] = draw(tries));
    }
  } else {
    ForEach(context, tries = law.samples, [=](int64_t i) { samples[i] = draw(i); }, kDrawCost);
  }
  ForEach(
      context, classes.size(),
      [=](int64_t i) { true_counts[i] = law.ExpectedCount(classes[i], tries); }, kDrawCost);
  ForEach(
      context, law.samples,
      [=](int64_t i) { sampled_counts[i] = law.ExpectedCount(samples[i], tries); }, kDrawCost);
  stream.block += LogUniform::kBlocksPerSample * law.samples;
}

const KernelRegistration kSamplingKernels[] = {
    {kPrimSkipGramGenerateCandidates, kCpu, MakeKernel(SkipGrams)},
    {kPrimLogUniformCandidateSampler, kCpu, MakeKernel(SampleCandidates)},
};

}  // namespace
}  // namespace sporadic::cpu
