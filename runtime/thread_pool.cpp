#include "thread_pool.h"

#include <sporadic/internal/message.h>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <optional>

namespace sporadic {
namespace {

constexpr int kMostThreads = 1024;
/// Enough to try a result's independence of the threads on a small machine. More would gain
/// nothing, and oneTBB ends the process if the system refuses it a thread.
constexpr int kMostOversubscribed = 16;

int Cores() { return tbb::info::default_concurrency(); }

}  // namespace

struct ThreadPool::Arena {
  explicit Arena(int threads) : tasks(threads) {
    // Unless told, oneTBB starts no more threads than there are cores.
    if (threads > Cores()) permit.emplace(tbb::global_control::max_allowed_parallelism, threads);
  }

  std::optional<tbb::global_control> permit;
  tbb::task_arena tasks;
};

ThreadPool::ThreadPool(int threads)
    : size_(threads == 0 ? Cores() : std::min(threads, std::max(Cores(), kMostOversubscribed))) {
  if (threads < 0 || threads > kMostThreads) {
    Fail("threads = {} is outside [0, {}]", threads, kMostThreads);
  }
  if (size_ > 1) arena_ = std::make_unique<Arena>(size_);
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::ParallelFor(int64_t count, const std::function<void(int64_t)>& task) const {
  if (!arena_ || count == 1) {
    for (int64_t i = 0; i < count; ++i) task(i);
    return;
  }
  std::mutex mutex;
  int64_t first_failed = count;
  std::exception_ptr failure;
  const auto guarded = [&](int64_t i) {
    try {
      task(i);
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (i < first_failed)
        std::tie(first_failed, failure) = std::pair(i, std::current_exception());
    }
  };
  // Isolated, because cancelling a task group of the caller's would leave an output half written.
  tbb::task_group_context group(tbb::task_group_context::isolated);
  arena_->tasks.execute([&] { tbb::parallel_for(int64_t{0}, count, guarded, group); });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sporadic
