#pragma once

#include <cstdint>

namespace sporadic {

/// Zeroes a block of `HostMemory()`. A large one then takes no memory until it is written.
void ZeroLazily(void* block, int64_t bytes);

}  // namespace sporadic
