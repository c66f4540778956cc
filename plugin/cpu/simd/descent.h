#pragma once

#include <sporadic/internal/updates.h>

namespace sporadic::cpu {

/// `Descend` for `count` consecutive elements. The arrays that the rule uses do not overlap.
using DescentFunction = void (*)(const Pace& pace, const void* grad, void* var, void* first,
                                 void* second, int64_t count);

/// The routine for float32 or float64, and the best instruction set of this machine.
DescentFunction ChooseDescent(UpdateRule rule, DType dtype);

}  // namespace sporadic::cpu
