#include <sporadic/internal/message.h>
#include <sporadic/memory.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace sporadic {
namespace {

constexpr int64_t kHugePage = int64_t{2} << 20;

class HostHeap final : public Memory {
 public:
  std::shared_ptr<void> Allocate(int64_t bytes) const override {
    // The system may grant more than it has, and kill the process once the pages are touched.
    static const int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    if (bytes < 0 || bytes > installed) {
      Fail("cannot allocate {} bytes: the machine has {}", bytes, installed);
    }
    const bool is_huge = bytes >= kHugePage;
    void* block = nullptr;
    if (posix_memalign(&block, is_huge ? kHugePage : kAlignment, std::max<int64_t>(bytes, 1)) !=
        0) {
      Fail("cannot allocate {} bytes: out of memory", bytes);
    }
    // Gathers from a large table are bound by TLB misses. This is only advice, so it may fail.
    if (is_huge) madvise(block, bytes, MADV_HUGEPAGE);
    return {block, std::free};
  }
};

}  // namespace

const Memory& HostMemory() {
  static const Memory* const heap =
      new HostHeap;  // Never destroyed: static tensors may outlive it.
  return *heap;
}

}  // namespace sporadic
