#pragma once

#include <atomic>
#include <cstdint>

// This program's `operator new` and `posix_memalign`, from which tensors come, are watched.

namespace sporadic::test::heap {

inline std::atomic<int64_t> allocations = 0;
/// The allocation that brings `allocations` to this number fails.
inline std::atomic<int64_t> doomed = -1;
/// Of `operator new`, and not yet deleted. Every tensor has such a block, which owns it.
inline std::atomic<int64_t> live_blocks = 0;

}  // namespace sporadic::test::heap
