#include "buffer_pool.h"

#include <sporadic/error.h>
#include <sporadic/internal/pages.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <ranges>
#include <utility>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#endif

namespace sporadic {
namespace {

constexpr int kLargestOctave = 48;
constexpr int64_t kWorthDropping = 64 << 10;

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

/// A block counts in the budget, but for the time from the end of its run until it comes back.
struct BufferPool::Block {
  std::shared_ptr<void> storage;
  int64_t capacity;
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
  explicit Returns(std::shared_ptr<const Budget> budget) : budget_(std::move(budget)) {}

  uint64_t run() const { return run_.load(std::memory_order_relaxed); }
  void EndRun() { run_.store(run() + 1, std::memory_order_relaxed); }

  void Add(Block* block) {
    if (block->lent_in_run != run() && !budget_->TryAdd(block->capacity, 0)) return delete block;
    block->next = first_.load(std::memory_order_relaxed);
    while (block->next != closed()) {
      if (first_.compare_exchange_weak(block->next, block, std::memory_order_release,
                                       std::memory_order_relaxed)) {
        return;
      }
    }
    Free(block, 1);
  }

  Block* TakeAll() {
    if (first_.load(std::memory_order_relaxed) == nullptr) return nullptr;
    return first_.exchange(nullptr, std::memory_order_acquire);
  }

  /// From now on, what comes back is freed.
  void Close() { Free(first_.exchange(closed(), std::memory_order_acquire)); }

  /// Frees the first `count` blocks of a list, or all, and gives the rest.
  static Block* Free(Block* list, size_t count = SIZE_MAX) {
    for (; list != nullptr && count > 0; --count) {
      const std::unique_ptr<Block> block(std::exchange(list, list->next));
      block->storage.reset();
      block->home->budget_->Add(-block->capacity);
    }
    return list;
  }

 private:
  Block* closed() { return reinterpret_cast<Block*>(this); }  // No block has this address.

  std::shared_ptr<const Budget> budget_;
  std::atomic<Block*> first_ = nullptr;
  std::atomic<uint64_t> run_ = 0;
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

BufferPool::BufferPool(std::shared_ptr<const Budget> budget, Stream& stream)
    : budget_(std::move(budget)),
      stream_(&stream),
      is_on_host_(&memory() == &HostMemory()),
      shelves_(size_t{4} * kLargestOctave),
      returns_(std::make_shared<Returns>(budget_)) {}

BufferPool::BufferPool(BufferPool&&) noexcept = default;

BufferPool::~BufferPool() {
  if (returns_) returns_->Close();
  for (const Shelf& shelf : shelves_) Returns::Free(shelf.first);
}

void BufferPool::ShelveReturns() {
  for (Block* block = returns_->TakeAll(); block != nullptr;) {
    if (block->lent_in_run == returns_->run()) {
      lent_ -= block->lent_bytes;
      lent_capacity_ -= block->capacity;
    }
    Shelf& shelf = shelves_[block->shelf];
    Block* const next = std::exchange(block->next, shelf.first);
    shelf.first = std::exchange(block, next);
    ++shelf.count;
  }
}

/// Runs with the same shapes then get the same addresses, so a device can replay recorded work.
void BufferPool::SortShelves() {
  ShelveReturns();
  std::vector<Block*> blocks;
  for (Shelf& shelf : shelves_) {
    if (shelf.count < 2) continue;
    blocks.clear();
    for (Block* block = shelf.first; block != nullptr; block = block->next) blocks.push_back(block);
    std::ranges::sort(blocks, {}, [](const Block* block) { return block->storage.get(); });
    shelf.first = nullptr;
    for (Block* const block : blocks) block->next = std::exchange(shelf.first, block);
  }
}

void BufferPool::StartRun(const MakeRoom& make_room) {
  make_room_ = &make_room;
  if (!is_on_host_) SortShelves();
}

void BufferPool::ExpectWithinLimit(int64_t bytes) {
  ShelveReturns();
  if (bytes > budget_->limit() - lent_) budget_->ExpectRoom(bytes, lent_);
}

/// Frees idle blocks, the largest first.
void BufferPool::FreeUntilRoomFor(int64_t bytes) {
  if (budget_->HasRoom(bytes)) return;
  for (Shelf& shelf : shelves_ | std::views::reverse) {
    while (shelf.first != nullptr && !budget_->HasRoom(bytes)) {
      shelf.first = Returns::Free(shelf.first, 1);
      shelf.untouched = std::min(shelf.untouched, --shelf.count);
    }
  }
}

/// Adds `capacity` to the budget. Only the slack of a run that is alone may exceed that, so whether
/// a run is refused depends on the bytes that it asks for and on nothing else.
void BufferPool::Charge(int64_t capacity) {
  // No other run can free this one's idle blocks, so they must leave room for small runs.
  FreeUntilRoomFor(capacity + budget_->limit() / 8);
  if (budget_->TryAdd(capacity, lent_capacity_)) return;
  (*make_room_)(*budget_, capacity, lent_capacity_);
}

std::shared_ptr<void> BufferPool::Allocate(int64_t bytes) const {
  std::shared_ptr<void> block = stream_->Allocate(memory(), bytes);
  if (!is_on_host_ || bytes < kWorthDropping) return block;
  return {block.get(), [block, bytes](void* address) { DropPages(address, bytes); }};
}

/// Idle blocks, or a size class's slack, may be all that stands in the way.
std::shared_ptr<void> BufferPool::AllocateAlone(int64_t bytes) {
  Trim();
  Trim();  // The second frees every block.
  (*make_room_)(*budget_, 0, 0);
  return Allocate(bytes);
}

BufferPool::Block* BufferPool::NewBlock(int64_t bytes) {
  const SizeClass size = ClassOf(bytes);
  Charge(size.capacity);
  try {
    try {
      return new Block{Allocate(size.capacity), size.capacity, size.index, returns_};
    } catch (const Error&) {
      // It is too small for its own class, and serves the one below.
      return new Block{AllocateAlone(bytes), size.capacity, size.index - 1, returns_};
    }
  } catch (...) {
    budget_->Add(-size.capacity);
    throw;
  }
}

void BufferPool::ExpectRoom(int64_t bytes) {
  ExpectWithinLimit(bytes);
  AllocateAlone(bytes);
}

std::shared_ptr<void> BufferPool::Take(int64_t bytes) {
  ExpectWithinLimit(bytes);
  if (bytes >> kLargestOctave != 0) return memory().Allocate(bytes);
  const SizeClass size = ClassOf(bytes);
  Shelf& shelf = shelves_[size.index];
  Block* block = shelf.first;
  if (block != nullptr) {
    shelf.first = block->next;
    shelf.untouched = std::min(shelf.untouched, --shelf.count);
  } else {
    block = NewBlock(bytes);
  }
  lent_ += block->lent_bytes = bytes;
  lent_capacity_ += block->capacity;
  block->lent_in_run = returns_->run();
  const int64_t watched = is_on_host_ && block->shelf == size.index ? size.capacity : 0;
  ExposeOnly(block->storage.get(), std::min(bytes, watched), watched);
  return {block->storage.get(), [watched](void* address) { ExposeOnly(address, 0, watched); },
          Lender<void>(block)};
}

std::shared_ptr<void> BufferPool::Keep(int64_t bytes) {
  ExpectWithinLimit(bytes);
  Charge(bytes);
  budget_->Add(-bytes);
  return budget_->Keep(bytes);
}

void BufferPool::EndRun() {
  ShelveReturns();
  returns_->EndRun();
  lent_ = 0;
  budget_->Add(-std::exchange(lent_capacity_, 0));
  FreeUntilRoomFor(0);
}

void BufferPool::Trim() {
  ShelveReturns();
  for (Shelf& shelf : shelves_) {
    shelf.first = Returns::Free(shelf.first, shelf.untouched);
    shelf.count -= shelf.untouched;
    shelf.untouched = shelf.count;
  }
}

}  // namespace sporadic
