#pragma once

#include <cstdint>

namespace sporadic::ops {

/// Of a node's random stream. If both are 0, each session draws them from system entropy.
struct Seeds {
  int64_t seed = 0;
  int64_t seed2 = 0;
};

}  // namespace sporadic::ops
