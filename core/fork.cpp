#include <sporadic/internal/fork.h>

#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <thread>

namespace sporadic {
namespace {

/// Threads count themselves in different cache lines, so that they do not slow each other.
struct alignas(64) Tally {
  std::atomic<int> threads = 0;
};

constinit std::array<Tally, 64> holding_off;
constinit std::atomic<size_t> next_tally = 0;
constinit std::atomic<int> pending_forks = 0;
constinit std::atomic<uint64_t> fork_depth = 0;

constinit thread_local Tally* own_tally = nullptr;
constinit thread_local int own_holds = 0;

void Doze() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

/// The thread that forks may itself hold a `NoFork`, as when a driver starts a program.
int OwnShare(const Tally& tally) { return &tally == own_tally && own_holds > 0 ? 1 : 0; }

void BeforeFork() {
  ++pending_forks;
  for (const Tally& tally : holding_off) {
    while (own_holds == 0 && tally.threads > 0) Doze();
  }
}

void AfterForkInChild() {
  for (Tally& tally : holding_off) tally.threads = OwnShare(tally);
  pending_forks = 0;
  ++fork_depth;
}

[[maybe_unused]] const int kWatchesForks =
    pthread_atfork(BeforeFork, [] { --pending_forks; }, AfterForkInChild);

}  // namespace

uint64_t ForkDepth() { return fork_depth; }

void NoFork::Enter() noexcept {
  if (own_holds++ > 0) return;
  if (own_tally == nullptr) own_tally = &holding_off[next_tally++ % holding_off.size()];
  for (++own_tally->threads; pending_forks > 0; ++own_tally->threads) {
    --own_tally->threads;
    while (pending_forks > 0) Doze();
  }
}

void NoFork::Leave() noexcept {
  if (--own_holds == 0) --own_tally->threads;
}

}  // namespace sporadic
