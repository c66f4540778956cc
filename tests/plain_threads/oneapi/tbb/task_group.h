#pragma once

#include <future>
#include <latch>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

// Stands in for oneTBB in scripts/races, because ThreadSanitizer cannot see how that library orders
// its tasks. Each task gets a thread of its own.

namespace tbb {

struct task_group_context {
  enum Option { isolated, fp_settings };
  task_group_context(Option /*kind*/, Option /*traits*/) {}
};

struct task_handle {
  ~task_handle() {}
};

class task_group {
 public:
  task_group() = default;
  explicit task_group(task_group_context& /*context*/) {}

  /// Returns once the thread runs, or its caller would finish a short loop alone.
  template <class Task>
  void run(Task task) {
    std::promise<void> started;
    const std::future<void> start = started.get_future();
    std::future<void> done =
        std::async(std::launch::async, [task, started = std::move(started)]() mutable {
          started.set_value();
          task();
        });
    start.wait();
    const std::scoped_lock lock(mutex_);
    running_.push_back(std::move(done));
  }

  template <class Task>
  void run_and_wait(Task task) {
    task();
    wait();
  }

  template <class Task>
  task_handle defer(Task /*task*/) {
    deferred_.emplace(1);
    return {};
  }

  void wait() {
    if (deferred_) deferred_->wait();
    while (!TakeRunning().empty()) continue;  // Tasks may add others meanwhile.
  }

 private:
  /// Destroying them waits for them.
  std::list<std::future<void>> TakeRunning() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(running_, {});
  }

  std::mutex mutex_;
  std::list<std::future<void>> running_;
  std::optional<std::latch> deferred_;  // Never released: Sporadic runs no deferred task.
};

}  // namespace tbb
