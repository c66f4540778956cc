#pragma once

#include <sporadic/error.h>

#include <atomic>
#include <cstdint>

namespace sporadic::gpu {

/// What the emulated device has been asked for, for tests.
struct EmulatedCounts {
  std::atomic<int64_t> copies;
  std::atomic<int64_t> copied_bytes;
  std::atomic<int64_t> waits;
  std::atomic<int64_t> launches;  ///< A scan, a sort or a dense product counts as one.
  std::atomic<int64_t> replays;
  std::atomic<int64_t> allocations;
};

extern "C" SPORADIC_API EmulatedCounts* SporadicEmulatedCounts();

}  // namespace sporadic::gpu
