#pragma once

#include <Random123/philox.h>

#include <cstdint>

namespace sporadic::cpu {

/// The state of a random node.
struct RandomStream {
  uint64_t seed;
  uint64_t seed2;
  uint64_t block;

  /// The four words of the block `offset` after the stream's position.
  r123::Philox4x32::ctr_type Block(uint64_t offset) const {
    const auto low = [](uint64_t x) { return static_cast<uint32_t>(x); };
    const uint64_t number = block + offset;
    return r123::Philox4x32()({{low(number), low(number >> 32), low(seed2), low(seed2 >> 32)}},
                              {{low(seed), low(seed >> 32)}});
  }
};

}  // namespace sporadic::cpu
