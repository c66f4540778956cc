#include <sporadic/ops/text.h>

#include <Random123/philox.h>

#include "kernels.h"

namespace sporadic::gpu {
namespace {

/// The node's state.
struct RandomStream {
  uint64_t seed;
  uint64_t seed2;
  uint64_t block;

  /// Counted from the stream's position.
  __device__ uint32_t Word(int64_t i) const {
    const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
    const uint64_t number = block + i / 4;
    return r123::Philox4x32()({{low(number), low(number >> 32), low(seed2), low(seed2 >> 32)}},
                              {{low(seed), low(seed >> 32)}})
        .v[i % 4];
  }
};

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

const KernelRegistration kTextKernel = OnGpu(kPrimSkipGramGenerateCandidates, SkipGrams);

}  // namespace
}  // namespace sporadic::gpu
