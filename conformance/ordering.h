#pragma once

#include "case.h"

namespace sporadic {

/// Refuses `got` unless it has, for each matrix of the case, a permutation with about as little
/// fill as the recorded one.
void ExpectGoodOrdering(const Case& recorded, const Tensor& got);

}  // namespace sporadic
