#pragma once

#include <cstdint>

namespace sporadic {

/// Zeroes a block of `HostMemory()`. A large one then takes no memory until it is written.
void ZeroLazily(void* block, int64_t bytes);

/// Gives the system the whole pages of such a block, which is about to be freed. The C library
/// would keep them, in a heap for each thread.
void DropPages(void* block, int64_t bytes);

}  // namespace sporadic
