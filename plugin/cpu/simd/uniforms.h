#pragma once

#include <sporadic/dtype.h>

#include "unified/random.h"

namespace sporadic::cpu {

/// Writes the uniform numbers of the stream's next `blocks`.
using UniformsFunction = void (*)(RandomStream stream, int64_t blocks, void* out);

/// The routine for float32 or float64, and the best instruction set of this machine.
UniformsFunction ChooseUniforms(DType dtype);

}  // namespace sporadic::cpu
