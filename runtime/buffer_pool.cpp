#include "buffer_pool.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <vector>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace sporadic {
namespace {

constexpr int kLargestOctave = 48;

struct SizeClass {
  size_t index;
  int64_t capacity;
};

/// Four classes to each power of two, so that at most a fifth of a block is slack.
SizeClass ClassOf(int64_t bytes) {
  const auto last_byte = static_cast<uint64_t>(std::max(bytes, Memory::kAlignment) - 1);
  const uint64_t shift = std::bit_width(last_byte) - 3;
  const uint64_t leading_bits = last_byte >> shift;
  return {.index = 4 * shift + leading_bits - 4,
          .capacity = static_cast<int64_t>((leading_bits + 1) << shift)};
}

/// Lets AddressSanitizer see an access to a block's slack, or to an idle block.
void ExposeOnly([[maybe_unused]] void* block, [[maybe_unused]] int64_t bytes,
                [[maybe_unused]] int64_t capacity) {
#ifdef __SANITIZE_ADDRESS__
  __asan_poison_memory_region(block, capacity);
  __asan_unpoison_memory_region(block, bytes);
#endif
}

}  // namespace

struct BufferPool::Shelves {
  struct Shelf {
    std::vector<std::shared_ptr<void>> idle;
    size_t untouched = 0;  // The fewest idle blocks at any time since the last trim.
  };

  std::shared_ptr<void> Pop(size_t index) {
    const std::scoped_lock lock(mutex);
    Shelf& shelf = by_class[index];
    if (shelf.idle.empty()) return nullptr;
    std::shared_ptr<void> block = std::move(shelf.idle.back());
    shelf.idle.pop_back();
    shelf.untouched = std::min(shelf.untouched, shelf.idle.size());
    return block;
  }

  /// Whether there was memory to keep the block. If not it is freed, which is no fault.
  bool Push(size_t index, std::shared_ptr<void> block) noexcept {
    try {
      const std::scoped_lock lock(mutex);
      by_class[index].idle.push_back(std::move(block));
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  std::mutex mutex;
  std::array<Shelf, size_t{4} * kLargestOctave> by_class;
};

BufferPool::BufferPool(const Memory& memory)
    : memory_(&memory), shelves_(std::make_shared<Shelves>()) {}

std::shared_ptr<void> BufferPool::Take(int64_t bytes) {
  if (bytes >> kLargestOctave != 0) return memory_->Allocate(bytes);
  const SizeClass size = ClassOf(bytes);
  std::shared_ptr<void> block = shelves_->Pop(size.index);
  if (!block) {
    try {
      block = memory_->Allocate(size.capacity);
    } catch (const Error&) {
      // Idle blocks, or the slack, may be all that stands in the way. Two trims free every block.
      Trim();
      Trim();
      return memory_->Allocate(bytes);
    }
  }
  void* address = block.get();
  const bool on_host = memory_ == &HostMemory();
  if (on_host) ExposeOnly(address, bytes, size.capacity);
  return {address, [home = std::weak_ptr(shelves_), block = std::move(block), size,
                    on_host](void* returned) mutable {
            if (on_host) ExposeOnly(returned, 0, size.capacity);
            if (const auto shelves = home.lock()) shelves->Push(size.index, std::move(block));
          }};
}

void BufferPool::Trim() {
  const std::scoped_lock lock(shelves_->mutex);
  for (Shelves::Shelf& shelf : shelves_->by_class) {
    shelf.idle.erase(shelf.idle.begin(),
                     shelf.idle.begin() + static_cast<ptrdiff_t>(shelf.untouched));
    shelf.untouched = shelf.idle.size();
  }
}

}  // namespace sporadic
