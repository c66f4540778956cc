#include "buffer_pool.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#if __has_include(<sanitizer/asan_interface.h>)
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
#ifdef ASAN_POISON_MEMORY_REGION  // Without the sanitizer, these do nothing.
  ASAN_POISON_MEMORY_REGION(block, capacity);
  ASAN_UNPOISON_MEMORY_REGION(block, bytes);
#endif
}

}  // namespace

struct BufferPool::Block {
  /// Frees the first `count` blocks of a list, or all, and gives the rest.
  static Block* Free(Block* list, size_t count = SIZE_MAX) {
    for (; list != nullptr && count > 0; --count) delete std::exchange(list, list->next);
    return list;
  }

  std::shared_ptr<void> storage;
  size_t shelf;
  std::shared_ptr<Returns> home;
  Block* next = nullptr;
  int64_t lent_bytes = 0;
  uint64_t lent_in_run = 0;
  alignas(std::max_align_t) std::byte counts[64] = {};  // Of the `shared_ptr` that lends it.
};

/// Where any thread hands a block back, without a lock.
class BufferPool::Returns {
 public:
  void Add(Block* block) {
    block->next = first_.load(std::memory_order_relaxed);
    while (block->next != closed()) {
      if (first_.compare_exchange_weak(block->next, block, std::memory_order_release,
                                       std::memory_order_relaxed)) {
        return;
      }
    }
    delete block;
  }

  Block* TakeAll() {
    if (first_.load(std::memory_order_relaxed) == nullptr) return nullptr;
    return first_.exchange(nullptr, std::memory_order_acquire);
  }

  /// From now on, what comes back is freed.
  void Close() { Block::Free(first_.exchange(closed(), std::memory_order_acquire)); }

 private:
  Block* closed() { return reinterpret_cast<Block*>(this); }  // No block has this address.

  std::atomic<Block*> first_ = nullptr;
};

/// An allocator that keeps a `shared_ptr`'s counts inside the block that it lends, and hands the
/// block back when those go.
template <class T>
struct BufferPool::Lender {
  using value_type = T;  // NOLINT(*-identifier-naming)

  explicit Lender(Block* lent) : block(lent) {}
  template <class Other>
  Lender(const Lender<Other>& other) : block(other.block) {}  // NOLINT(*-explicit-*)
  bool operator==(const Lender&) const = default;

  T* allocate(size_t /*one*/) {
    static_assert(sizeof(T) <= sizeof(Block::counts));
    return reinterpret_cast<T*>(block->counts);
  }
  void deallocate(T* /*counts*/, size_t /*one*/) { block->home->Add(block); }

  Block* block;
};

BufferPool::BufferPool(const Memory& memory, int64_t limit)
    : memory_(&memory),
      limit_(limit),
      shelves_(size_t{4} * kLargestOctave),
      returns_(std::make_shared<Returns>()) {}

BufferPool::BufferPool(BufferPool&&) noexcept = default;

BufferPool::~BufferPool() {
  if (returns_) returns_->Close();
  for (const Shelf& shelf : shelves_) Block::Free(shelf.first);
}

void BufferPool::ShelveReturns() {
  for (Block* block = returns_->TakeAll(); block != nullptr;) {
    if (block->lent_in_run == run_) lent_ -= block->lent_bytes;
    Shelf& shelf = shelves_[block->shelf];
    Block* const next = std::exchange(block->next, shelf.first);
    shelf.first = std::exchange(block, next);
    ++shelf.count;
  }
}

void BufferPool::ExpectWithinLimit(int64_t bytes) {
  ShelveReturns();
  if (bytes > limit_ - lent_) {
    Fail(ErrorKind::kLimit,
         "cannot allocate {} bytes: the memory limit is {}, of which the run holds {}", bytes,
         limit_, lent_);
  }
}

/// Idle blocks, or a size class's slack, may be all that stands in the way.
std::shared_ptr<void> BufferPool::AllocateAlone(int64_t bytes) {
  Trim();
  Trim();  // The second frees every block.
  return memory_->Allocate(bytes);
}

void BufferPool::ExpectRoom(int64_t bytes) {
  ExpectWithinLimit(bytes);
  AllocateAlone(bytes);
}

std::shared_ptr<void> BufferPool::Take(int64_t bytes) {
  ExpectWithinLimit(bytes);
  if (bytes >> kLargestOctave != 0) return memory_->Allocate(bytes);
  lent_ += bytes;
  const SizeClass size = ClassOf(bytes);
  Shelf& shelf = shelves_[size.index];
  Block* block = shelf.first;
  if (block != nullptr) {
    shelf.first = block->next;
    shelf.untouched = std::min(shelf.untouched, --shelf.count);
  } else {
    try {
      block = new Block{memory_->Allocate(size.capacity), size.index, returns_};
    } catch (const Error&) {
      return AllocateAlone(bytes);
    }
  }
  block->lent_bytes = bytes;
  block->lent_in_run = run_;
  const int64_t watched = memory_ == &HostMemory() ? size.capacity : 0;
  ExposeOnly(block->storage.get(), std::min(bytes, watched), watched);
  return {block->storage.get(), [watched](void* address) { ExposeOnly(address, 0, watched); },
          Lender<void>(block)};
}

void BufferPool::EndRun() {
  lent_ = 0;
  ++run_;
}

void BufferPool::Trim() {
  ShelveReturns();
  for (Shelf& shelf : shelves_) {
    shelf.first = Block::Free(shelf.first, shelf.untouched);
    shelf.count -= shelf.untouched;
    shelf.untouched = shelf.count;
  }
}

}  // namespace sporadic
