#include "algorithms/hash_tables.h"
#include "unified/random.h"

namespace sporadic::cpu {

int64_t DrawDistinct(KernelContext& context, RandomStream stream, LogUniform law,
                     Span<int64_t> samples) {
  KeySet<int64_t> seen(law.samples, context.working_memory());
  int64_t tries = 0;
  for (Heartbeat beat(context); std::ssize(seen) < law.samples; ++tries, beat(kDrawCost))
    seen.insert(samples[seen.size()] = DrawClass(stream, law, tries));
  return tries;
}

}  // namespace sporadic::cpu
