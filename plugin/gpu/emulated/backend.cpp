#include <algorithm>
#include <map>
#include <mutex>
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

namespace {

thread_local int current_card = 0;

struct Blocks {
  std::mutex mutex;
  std::map<void*, std::shared_ptr<void>> by_address;
};

Blocks& TheBlocks() {
  static auto* const blocks = new Blocks;  // Never destroyed: tensors may outlive `main`.
  return *blocks;
}

template <class T>
void Multiply(const MultiplyMatrices& task) {
  const auto at = [](const MultiplyMatrices::Factor& x, int64_t matrix, int64_t row, int64_t rows,
                     int64_t column, int64_t columns) {
    const int64_t within = x.is_transposed ? column * rows + row : row * columns + column;
    return static_cast<const T*>(x.data)[matrix * x.stride + within];
  };
  T* out = static_cast<T*>(task.product);
  for (int64_t line = 0; line < int64_t{task.batch} * task.rows; ++line) {
    for (int column = 0; column < task.columns; ++column) {
      double sum = 0;
      for (int k = 0; k < task.terms; ++k) {
        sum += at(task.a, line / task.rows, line % task.rows, task.rows, k, task.terms) *
               at(task.b, line / task.rows, k, task.terms, column, task.columns);
      }
      *out++ = static_cast<T>(sum);
    }
  }
}

}  // namespace

const char* const kName = "gpu-emulated";

int CountCards() { return 2; }
int CurrentCard() { return current_card; }
void SetCard(int number) { current_card = number; }
Handle OpenCard() { return nullptr; }
Handle NewStream() { return nullptr; }

std::byte* AllocatePinned(int64_t bytes) { return new std::byte[bytes]; }

void* Allocate(Handle /*pool*/, Handle /*stream*/, int64_t bytes) {
  ++SporadicEmulatedCounts()->allocations;
  const std::shared_ptr<void> block = HostMemory().Allocate(bytes);
  const std::scoped_lock lock(TheBlocks().mutex);
  TheBlocks().by_address.emplace(block.get(), block);
  // So that nothing passes by finding zeros there.
  constexpr int64_t kMostScribbled = int64_t{64} << 20;
  return std::memset(block.get(), 0xa5, std::min(bytes, kMostScribbled));
}

void Free(Handle /*stream*/, void* block) noexcept {
  const std::scoped_lock lock(TheBlocks().mutex);
  TheBlocks().by_address.erase(block);
}

void Copy(Handle /*stream*/, void* to, const void* from, int64_t bytes) {
  ++SporadicEmulatedCounts()->copies;
  SporadicEmulatedCounts()->copied_bytes += bytes;
  std::memcpy(to, from, bytes);
}

void Wait(Handle /*stream*/) { ++SporadicEmulatedCounts()->waits; }
void CountLaunch() { ++SporadicEmulatedCounts()->launches; }

std::shared_ptr<void> Record(const std::function<void(Handle)>& work) {
  return std::make_shared<std::function<void(Handle)>>(work);
}

void Replay(Handle stream, const std::shared_ptr<void>& recording) {
  ++SporadicEmulatedCounts()->replays;
  (*static_cast<const std::function<void(Handle)>*>(recording.get()))(stream);
}

// As on a GPU, these run even after a failure, on whatever the memory holds.

int64_t ExclusiveScan::ScratchBytes() const { return count / 64; }

void ExclusiveScan::operator()(Handle /*stream*/) const {
  CountLaunch();
  std::exclusive_scan(lengths, lengths + count, lengths, int64_t{0}, [](uint64_t a, uint64_t b) {
    return static_cast<int64_t>(std::min<uint64_t>(a + b, INT64_MAX));
  });
}

int64_t SortPairs::ScratchBytes() const { return count / 64; }

void SortPairs::operator()(Handle /*stream*/) const {
  CountLaunch();
  std::vector<std::pair<uint64_t, int64_t>> order(count);
  for (int64_t i = 0; i < count; ++i) order[i] = {keys[i] & UINT64_MAX >> (64 - bits), i};
  std::ranges::sort(order);
  for (int64_t i = 0; i < count; ++i) {
    sorted_keys[i] = keys[order[i].second];
    sorted_values[i] = values[order[i].second];
  }
}

void LoadProducts() {}
Handle NewProducts() { return nullptr; }

void MultiplyMatrices::operator()(Handle /*stream*/) const {
  CountLaunch();
  dtype == DType::kFloat32 ? Multiply<float>(*this) : Multiply<double>(*this);
}

}  // namespace backend
}  // namespace sporadic::gpu
