#pragma once

#include <sporadic/internal/scalar_math.h>

#include "algorithms/elements.h"

// Moving numbers into and out of their working types.

namespace sporadic::cpu {

using ConvertFunction = void (*)(const void* from, void* to, int64_t count);
/// `from` is a working dtype, or `to` is its working dtype.
ConvertFunction ChooseConvert(DType from, DType to);

}  // namespace sporadic::cpu
