#pragma once

#include <cstdint>
#include <memory>

namespace sporadic {

/// Zeroes a block of `HostMemory()`. A large one then takes no memory until it is written.
void ZeroLazily(void* block, int64_t bytes);

/// Gives the system the whole pages of such a block, which is about to be freed. The C library
/// would keep them, in a heap for each thread. A mapped file that is unchanged keeps its contents.
void DropPages(void* block, int64_t bytes);

/// Part of a file as memory, which processes share until one writes to it. Null, with `errno`, if
/// the system refuses.
std::shared_ptr<void> MapFile(int descriptor, int64_t offset, int64_t bytes);
bool IsMapped(const void* data);

}  // namespace sporadic
