#pragma once

#include <atomic>

// The device "mock" has a memory of its own, and counts what is asked of it.

namespace sporadic::test {

struct MockCounts {
  std::atomic<int> allocations;
  std::atomic<int> live_blocks;
  std::atomic<int> uploads;
  std::atomic<int> downloads;
};

MockCounts& Mock();

}  // namespace sporadic::test
