#pragma once

#include <sporadic/internal/chains.h>
#include <sporadic/kernel.h>

namespace sporadic::gpu {

/// Gives the float32 output: `steps`, applied to the first input. The second has their operands.
void RunChain(KernelContext& context, std::span<const ChainStep> steps);

}  // namespace sporadic::gpu
