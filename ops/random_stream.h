#pragma once

#include <sporadic/ops/seeds.h>

#include "definition.h"

// What the definitions of the random operators share.

namespace sporadic {

/// The `initial_state` of a random node: (seed, seed2, the next block).
Tensor NewRandomStream(const Attrs& attrs);

inline std::vector<AttrDef> SeedAttrs() { return {IntAttr("seed", 0), IntAttr("seed2", 0)}; }

inline Attrs WithSeeds(ops::Seeds seeds, Attrs attrs = {}) {
  attrs.insert({{"seed", seeds.seed}, {"seed2", seeds.seed2}});
  return attrs;
}

}  // namespace sporadic
