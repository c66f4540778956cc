#include "kernels.h"
#include "unified/random.h"

namespace sporadic::gpu {

// Ever more are drawn at once, until enough of them are the first of their class.
int64_t DrawDistinct(KernelContext& context, RandomStream stream, LogUniform law,
                     Span<int64_t> samples) {
  for (int64_t count = 2 * law.samples;; count *= 2) {
    const Ints draws =
        Tabulate(context, count, [=] __device__(int64_t i) { return DrawClass(stream, law, i); });
    const SortedPairs sorted =
        SortPairs(context, draws, Iota(context, count), BitsBelow(law.range));
    const Ints firsts = Select(context, count, [=] __device__(int64_t i) {
      return sorted.values[FindKey(sorted.keys, draws[i])] == i;
    });
    if (firsts.size() < law.samples) continue;
    Generate(context, samples, [=] __device__(int64_t i) { return draws[firsts[i]]; });
    return ReadIndex(context, firsts, law.samples - 1) + 1;
  }
}

}  // namespace sporadic::gpu
