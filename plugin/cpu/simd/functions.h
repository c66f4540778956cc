#pragma once

#include <sporadic/internal/scalar_math.h>

#include <cstdint>

namespace sporadic::cpu {

/// `out[i] = function(a[i], b[i])`, where `out` may be an operand. The bits of a result do not
/// depend on its place.
using MapFunction = void (*)(const void* a, const void* b, void* out, int64_t count);

/// The routine for the best instruction set of this machine.
MapFunction ChooseMap(Function function, DType working);

}  // namespace sporadic::cpu
