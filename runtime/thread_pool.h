#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "watch.h"

namespace sporadic {

/// A session's share of the workers. A caller works through its own tasks, and gets help only while
/// fewer of the session's threads are busy than it may have. So no run waits for another's work.
class ThreadPool {
 public:
  /// 0 for one thread for each usable core.
  explicit ThreadPool(int threads);

  /// Counts the thread that drives a run.
  class Caller {
   public:
    explicit Caller(const ThreadPool& pool) : busy_(&pool.busy_) { ++*busy_; }
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller() { --*busy_; }

   private:
    std::atomic<int>* busy_;
  };

  int size() const { return size_; }
  /// Tasks run in the caller's floating-point mode. Of those that throw, it passes on the exception
  /// of the first, whatever the timing. It throws nothing else but what `watch` does.
  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task,
                   const Watch& watch) const;

 private:
  class Loop;

  int size_;
  int most_workers_;  // Sessions without a number of their own share one for each core.
  mutable std::atomic<int> busy_ = 0;
};

}  // namespace sporadic
