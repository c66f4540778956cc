#include <sporadic/internal/allowance.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/pages.h>
#include <sporadic/internal/quota.h>
#include <sporadic/memory.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

namespace sporadic {
namespace {

constexpr int64_t kPage = 4096;
constexpr int64_t kHugePage = int64_t{2} << 20;
/// For a block of this size, asking the system what else the process holds costs next to nothing.
constexpr int64_t kWorthMeasuring = int64_t{16} << 20;

std::unique_ptr<void, void (*)(void*)> AllocateAligned(int64_t bytes, int64_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, alignment, std::max<int64_t>(bytes, 1)) != 0) {
    Fail(ErrorKind::kLimit, "cannot allocate {} bytes: out of memory", bytes);
  }
  return {block, std::free};
}

/// This is only advice, so it may fail.
void AdviseHugePages([[maybe_unused]] void* block, [[maybe_unused]] int64_t bytes,
                     [[maybe_unused]] bool wanted) {
#ifdef __linux__
  madvise(block, bytes, wanted ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
}

class HostHeap final : public Memory {
 public:
  std::shared_ptr<void> Allocate(int64_t bytes) const override {
    Allowance::Spend(bytes);
    if (bytes < kPage) return AllocateAligned(bytes, kAlignment);
    const bool is_huge = bytes >= kHugePage;
    Reserve(bytes);
    void* block = nullptr;
    try {
      block = AllocateAligned(bytes, is_huge ? kHugePage : kAlignment).release();
    } catch (...) {
      held_ -= bytes;
      throw;
    }
    // Gathers from a large table are bound by TLB misses.
    if (is_huge) AdviseHugePages(block, bytes, true);
    return {block, [this, bytes](void* returned) {
              // Or else each small block that came to lie here would take a huge page.
              if (bytes >= kHugePage) AdviseHugePages(returned, bytes, false);
              std::free(returned);
              held_ -= bytes;
            }};
  }

 private:
  /// The system may grant more than it has, and kill the process once the pages are touched.
  void Reserve(int64_t bytes) const {
    int64_t held = held_;
    const int64_t other =
        bytes < kWorthMeasuring ? 0 : std::max<int64_t>(ResidentMemory() - held, 0);
    while (bytes <= usable_ - other - held) {
      if (held_.compare_exchange_weak(held, held + bytes)) return;
    }
    Fail(ErrorKind::kLimit, "cannot allocate {} bytes: the process may have {}, and holds {}",
         bytes, usable_, held + other);
  }

  const int64_t usable_ = UsableMemory();
  mutable std::atomic<int64_t> held_ = 0;  // In blocks of a page or more.
};

}  // namespace

void ZeroLazily(void* block, int64_t bytes) {
  int64_t dropped = 0;
#ifdef __linux__  // Only Linux promises zeros in the place of the private pages that it drops.
  dropped = bytes / kHugePage * kHugePage;  // Such a block starts a page.
  if (dropped > 0 && madvise(block, dropped, MADV_DONTNEED) != 0) dropped = 0;
#endif
  std::memset(static_cast<char*>(block) + dropped, 0, bytes - dropped);
}

void DropPages(void* block, int64_t bytes) {
  const size_t page = getpagesize();
  size_t left = bytes;
  if (std::align(page, page, block, left) != nullptr) {
    madvise(block, left / page * page, MADV_DONTNEED);
  }
}

const Memory& HostMemory() {
  static const Memory* const heap =
      new HostHeap;  // Never destroyed: static tensors may outlive it.
  return *heap;
}

}  // namespace sporadic
