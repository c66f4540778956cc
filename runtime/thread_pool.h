#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace sporadic {

/// A session's share of oneTBB. No thread starts before the first parallel loop.
class ThreadPool {
 public:
  /// 0 for one thread a core.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return size_; }
  /// Of the tasks that throw, passes on the exception of the first, whatever the timing.
  void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) const;

 private:
  struct Arena;
  int size_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace sporadic
