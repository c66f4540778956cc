#include <algorithm>
#include <numeric>
#include <vector>

#include "counts.h"
#include "launch.h"

namespace sporadic::gpu {

EmulatedCounts* SporadicEmulatedCounts() {
  static EmulatedCounts counts;
  return &counts;
}

namespace backend {

const char* const kName = "gpu-emulated";

void Open() {}

std::shared_ptr<void> Allocate(int64_t bytes) {
  std::shared_ptr<void> block = HostMemory().Allocate(bytes);
  // So that nothing passes by finding zeros there.
  constexpr int64_t kMostScribbled = int64_t{64} << 20;
  std::memset(block.get(), 0xa5, std::min(bytes, kMostScribbled));
  return block;
}

Handle NewStream() { return nullptr; }
void DeleteStream(Handle /*stream*/) noexcept {}

void Copy(Handle /*stream*/, void* to, const void* from, int64_t bytes) {
  ++SporadicEmulatedCounts()->copies;
  SporadicEmulatedCounts()->copied_bytes += bytes;
  std::memcpy(to, from, bytes);
}

void Wait(Handle /*stream*/) { ++SporadicEmulatedCounts()->waits; }

// As on a GPU, these two run even after a failure, on whatever the memory holds.

void ExclusiveScan(KernelContext& /*context*/, Handle /*stream*/, int64_t* lengths, int64_t count) {
  std::exclusive_scan(lengths, lengths + count, lengths, int64_t{0}, [](uint64_t a, uint64_t b) {
    return static_cast<int64_t>(std::min<uint64_t>(a + b, INT64_MAX));
  });
}

void SortPairs(KernelContext& /*context*/, Handle /*stream*/, const int64_t* keys,
               int64_t* sorted_keys, const int64_t* values, int64_t* sorted_values, int64_t count,
               int bits) {
  std::vector<std::pair<uint64_t, int64_t>> order(count);
  for (int64_t i = 0; i < count; ++i) order[i] = {keys[i] & UINT64_MAX >> (64 - bits), i};
  std::ranges::sort(order);
  for (int64_t i = 0; i < count; ++i) {
    sorted_keys[i] = keys[order[i].second];
    sorted_values[i] = values[order[i].second];
  }
}

}  // namespace backend
}  // namespace sporadic::gpu
