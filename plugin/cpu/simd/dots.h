#pragma once

#include <sporadic/dtype.h>

#include <cstdint>

namespace sporadic::cpu {

/// `out[k]` is the dot product of row `pairs[2 k]` of `a` and row `pairs[2 k + 1]` of `b`.
struct RowDots {
  const void* a;
  const void* b;
  int64_t width;
  const int64_t* pairs;  ///< Already checked.
  void* out;
};

/// Computes those from `begin` up to `end`.
using DotsFunction = void (*)(const RowDots&, int64_t begin, int64_t end);

/// The routine for float32 or float64, and the best instruction set of this machine.
DotsFunction ChooseDots(DType dtype);

}  // namespace sporadic::cpu
