#pragma once

#include "unified/indices.h"

namespace sporadic::cpu {

/// Whether `a` comes before `b` in row-major order, over the first `axes`; `if_equal` if neither
/// does. As a subtraction with borrow, it has no branch that depends on the data.
inline bool IsBefore(const int64_t* a, const int64_t* b, auto axes, bool if_equal = false) {
  int64_t borrow = if_equal ? -1 : 0;
  for (int64_t d = axes - 1; d >= 0; --d) borrow = (a[d] - b[d] + borrow) >> 63;
  return borrow != 0;
}

}  // namespace sporadic::cpu
