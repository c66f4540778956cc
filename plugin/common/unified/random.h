#pragma once

#include <sporadic/internal/log_uniform.h>

#include <Random123/philox.h>

#include "primitives.h"

namespace sporadic::SPORADIC_DEVICE {

/// The state of a random node.
struct RandomStream {
  uint64_t seed;
  uint64_t seed2;
  uint64_t block;

  /// The four words of the block `offset` after the stream's position.
  __device__ r123::Philox4x32::ctr_type Block(uint64_t offset) const {
    const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
    const uint64_t number = block + offset;
    return r123::Philox4x32()({{low(number), low(number >> 32), low(seed2), low(seed2 >> 32)}},
                              {{low(seed), low(seed >> 32)}});
  }
};

inline RandomStream& StreamOf(KernelContext& context) {
  return *static_cast<RandomStream*>(context.MutableState());
}

/// The running sums of `RandomChoice`'s weights, after checking them and making them integers: a
/// number drawn from element c up to the next chooses class c. Waits.
Pointers CumulativeWeights(KernelContext& context);

/// As much work as so many elements.
inline constexpr int64_t kDrawCost = 32;

__device__ inline int64_t DrawClass(RandomStream stream, LogUniform law, int64_t attempt) {
  const auto words = stream.Block(attempt / 2);
  return law.Draw(words.v[attempt % 2 * 2], words.v[attempt % 2 * 2 + 1]);
}

/// Fills `samples` with the first distinct classes that are drawn, and returns the number of draws.
/// Waits. Per device.
int64_t DrawDistinct(KernelContext& context, RandomStream stream, LogUniform law,
                     Span<int64_t> samples);

}  // namespace sporadic::SPORADIC_DEVICE
