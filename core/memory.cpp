#include <sporadic/internal/message.h>
#include <sporadic/memory.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace sporadic {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;

std::unique_ptr<void, void (*)(void*)> AllocateAligned(int64_t bytes, int64_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, alignment, std::max<int64_t>(bytes, 1)) != 0) {
    Fail("cannot allocate {} bytes: out of memory", bytes);
  }
  return {block, std::free};
}

class HostHeap final : public Memory {
 public:
  std::shared_ptr<void> Allocate(int64_t bytes) const override {
    if (bytes < kHugePage) return AllocateAligned(bytes, kAlignment);
    // The system may grant more than it has, and kill the process once the pages are touched.
    if (const int64_t held = held_; bytes > installed_ - held) {
      Fail("cannot allocate {} bytes: the machine has {}, and tensors hold {}", bytes, installed_,
           held);
    }
    void* block = AllocateAligned(bytes, kHugePage).release();
    // Gathers from a large table are bound by TLB misses. This is only advice, so it may fail.
    madvise(block, bytes, MADV_HUGEPAGE);
    held_ += bytes;
    return {block, [this, bytes](void* returned) {
              std::free(returned);
              held_ -= bytes;
            }};
  }

 private:
  const int64_t installed_ = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  mutable std::atomic<int64_t> held_ = 0;  // In huge blocks; the others hardly add up.
};

}  // namespace

const Memory& HostMemory() {
  static const Memory* const heap =
      new HostHeap;  // Never destroyed: static tensors may outlive it.
  return *heap;
}

}  // namespace sporadic
