#include "robustness/heap.h"

#include <malloc.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <new>

namespace heap = sporadic::test::heap;

// NOLINTBEGIN(*-no-malloc, *-inconsistent-declaration-parameter-name, *-identifier-naming)
void* operator new(size_t bytes) {
  void* const block =
      ++heap::allocations == heap::doomed ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
  if (block == nullptr) throw std::bad_alloc();
  ++heap::live_blocks;
  return block;
}

void operator delete(void* block) noexcept {
  if (block != nullptr) --heap::live_blocks;
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

extern "C" [[gnu::visibility("default")]] int posix_memalign(void** block, size_t alignment,
                                                             size_t bytes) noexcept {
  *block = ++heap::allocations == heap::doomed ? nullptr : memalign(alignment, bytes);
  return *block == nullptr ? ENOMEM : 0;
}
// NOLINTEND(*-no-malloc, *-inconsistent-declaration-parameter-name, *-identifier-naming)
