#pragma once

#include "call.h"

namespace sporadic::kit {

/// Whether the call's output is one of many good permutations, and so is judged by its fill.
inline bool GivesOrdering(const Call& call) {
  return call.primitive->name == "SparseMatrixOrderingAMD";
}

/// Refuses `got` unless it has, for each matrix of the call, a permutation with about as little
/// fill as that in `want`.
void ExpectGoodOrdering(const Call& call, const Tensor& got, const Tensor& want);

}  // namespace sporadic::kit
