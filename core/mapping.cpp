#include <sporadic/internal/fork.h>
#include <sporadic/internal/pages.h>

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

namespace sporadic {
namespace {

#ifdef MAP_NORESERVE
constexpr int kMapFlags = MAP_PRIVATE | MAP_NORESERVE;
#else
constexpr int kMapFlags = MAP_PRIVATE;
#endif

struct Mappings {
  ForkSafe<std::mutex> mutex;
  std::map<const char*, const char*> starts_by_end;
};

Mappings& TheMappings() {
  static auto* const mappings = new Mappings;  // Never destroyed: static tensors may outlive it.
  return *mappings;
}

}  // namespace

std::shared_ptr<void> MapFile(int descriptor, int64_t offset, int64_t bytes) {
  const int64_t skipped = offset % getpagesize();
  const int64_t length = skipped + bytes;
  // Writable, since the last owner of a tensor may write to it.
  void* const mapped =
      mmap(nullptr, length, PROT_READ | PROT_WRITE, kMapFlags, descriptor, offset - skipped);
  if (mapped == MAP_FAILED) return nullptr;
  const std::shared_ptr<char> start(static_cast<char*>(mapped), [length](char* first) {
    const std::scoped_lock lock(TheMappings().mutex);
    TheMappings().starts_by_end.erase(first + length);
    munmap(first, length);
  });
  const std::scoped_lock lock(TheMappings().mutex);
  TheMappings().starts_by_end.emplace(start.get() + length, start.get());
  return {start, start.get() + skipped};
}

bool IsMapped(const void* data) {
  const std::scoped_lock lock(TheMappings().mutex);
  const auto found = TheMappings().starts_by_end.upper_bound(static_cast<const char*>(data));
  return found != TheMappings().starts_by_end.end() &&
         std::less_equal<const void*>()(found->second, data);
}

}  // namespace sporadic
