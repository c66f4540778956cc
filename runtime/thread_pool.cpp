#include "thread_pool.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/quota.h>

#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <climits>
#include <exception>
#include <mutex>

#include "workers.h"

namespace sporadic {
namespace {

constexpr int kMostThreads = 1024;

}  // namespace

/// Threads take batches of tasks in ascending order.
class ThreadPool::Loop {
 public:
  Loop(const ThreadPool& pool, int64_t count, const std::function<void(int64_t)>& task,
       const Watch& watch)
      : pool_(&pool), task_(&task), watch_(&watch), end_(count) {}

  void Run() {
    while (left() > 0) {
      if (!CanUseHelp() || !TryShare()) RunBatch();
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int64_t left() const { return end_ - next_; }
  bool CanUseHelp() const { return pool_->busy_ < pool_->size_ && left() > helpers_ + 1; }

  bool TryShare() try {
    if (!workers::AreAvailable()) return false;
    // Isolated, because cancelling a task group of the caller's would leave an output half written.
    tbb::task_group_context context(tbb::task_group_context::isolated,
                                    tbb::task_group_context::fp_settings);
    const auto lead = [&] {
      tbb::task_group group(context);
      group.run_and_wait([&] {
        while (left() > 0) RecruitAndRunBatch(group);
        --pool_->busy_;  // While this thread waits, it may help with an inner loop.
      });
      ++pool_->busy_;
    };
    return workers::TryEnter(std::cref(lead));
  } catch (const std::bad_alloc&) {
    return false;
  }

  void RecruitAndRunBatch(tbb::task_group& group) noexcept {
    while (CanUseHelp() && TryRecruit(group)) continue;
    RunBatch();
  }

  bool TryRecruit(tbb::task_group& group) noexcept {
    const auto dismiss = [this] {
      workers::Release();
      --helpers_;
      --pool_->busy_;
    };
    ++pool_->busy_;
    ++helpers_;
    workers::Request(pool_->most_workers_);
    try {
      group.run([this, &group, dismiss] {
        // It makes way for callers that have come since.
        while (left() > 0 && pool_->busy_ <= pool_->size_) RecruitAndRunBatch(group);
        dismiss();
      });
      return true;
    } catch (const std::bad_alloc&) {
      dismiss();
      return false;
    }
  }

  /// Neighbouring tasks touch neighbouring memory. Batches shrink, so that threads end together.
  void RunBatch() noexcept {
    constexpr int64_t kLargestBatch = 64;
    const int64_t size = std::clamp<int64_t>(left() / 4 / pool_->size_, 1, kLargestBatch);
    // Relaxed, or ThreadSanitizer would take each batch to follow those that ended before it.
    const int64_t first = next_.fetch_add(size, std::memory_order_relaxed);
    for (int64_t i = first; i < std::min(first + size, end_.load()); ++i) {
      try {
        watch_->Check();
        (*task_)(i);
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        if (i > end_) return;
        end_ = i;
        failure_ = std::current_exception();
      }
    }
  }

  const ThreadPool* pool_;
  const std::function<void(int64_t)>* task_;
  const Watch* watch_;
  std::atomic<int64_t> next_ = 0;
  std::atomic<int64_t> end_;  // Or the first task that has failed.
  std::atomic<int> helpers_ = 0;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

ThreadPool::ThreadPool(int threads)
    : size_(threads == 0 ? UsableCores()
                         : std::min(threads, std::max(UsableCores(), workers::kOnAnyMachine))),
      most_workers_(threads == 0 ? size_ - 1 : INT_MAX) {
  if (threads < 0 || threads > kMostThreads) {
    Fail("threads = {} is outside [0, {}]", threads, kMostThreads);
  }
}

void ThreadPool::ParallelFor(int64_t count, const std::function<void(int64_t)>& task,
                             const Watch& watch) const {
  Loop(*this, count, task, watch).Run();
}

}  // namespace sporadic
