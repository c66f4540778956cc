#include "workers.h"

#include <sporadic/internal/fork.h>

#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>

namespace sporadic::workers {
namespace {

struct Arena {
  Arena() { tasks.initialize(); }

  const int most_callers = std::max(static_cast<int>(sysconf(_SC_NPROCESSORS_CONF)), kOnAnyMachine);
  /// All slots are reserved for outside threads, so oneTBB starts none. With a slot for each
  /// caller and twice as many for workers, it never makes one of those wait.
  tbb::task_arena tasks{3 * most_callers, 3U * most_callers};
  const uint64_t fork_depth = ForkDepth();
};

Arena& TheArena() {
  static auto* const arena = new Arena;  // Never destroyed: its workers outlive `main`.
  return *arena;
}

constinit std::atomic<int> callers = 0;
constinit std::atomic<int> requests = 0;
constinit std::atomic<int> started = 0;
constinit thread_local bool is_inside = false;

struct Visit {
  Visit() {
    ++callers;
    is_inside = true;
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    --callers;
    is_inside = false;
  }
};

/// A thread that waits in an arena runs its tasks meanwhile, and sleeps when there are none.
void Serve() try {
  is_inside = true;
  tbb::task_group group;
  const tbb::task_handle never_run = group.defer([] {});
  TheArena().tasks.execute([&] { group.wait(); });
} catch (const std::exception&) {
  --started;
}

/// The C library ends the process if a new thread finds no memory for its thread-local variables.
bool HasRoomForThread() {
  constexpr size_t kRoom = size_t{64} << 20;
  void* const room =
      mmap(nullptr, kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return room != MAP_FAILED && munmap(room, kRoom) == 0;
}

bool TryStart() try {
  if (!HasRoomForThread()) return false;
  std::thread(Serve).detach();
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

bool AreAvailable() { return TheArena().fork_depth == ForkDepth(); }

bool TryEnter(const std::function<void()>& work) {
  if (is_inside) {
    work();
    return true;
  }
  Arena& arena = TheArena();
  const Visit visit;
  if (callers > arena.most_callers) return false;
  arena.tasks.execute([&] { tbb::this_task_arena::isolate(work); });
  return true;
}

void Request(int most) noexcept {
  const int wanted = std::min({++requests, most, 2 * TheArena().most_callers});
  // Two requests may meet here, and each needs a thread of its own.
  for (int known = started; known < wanted;) {
    if (!started.compare_exchange_weak(known, known + 1)) continue;
    if (!TryStart()) --started;
    return;
  }
}

void Release() noexcept { --requests; }

}  // namespace sporadic::workers
