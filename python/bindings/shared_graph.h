#pragma once

#include <sporadic/graph.h>
#include <sporadic/internal/fork.h>

#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "gil.h"

namespace sporadic::python {

/// A graph that any Python thread may use. Work on it runs without the GIL, so a thread never waits
/// for one of the two locks while it holds the other.
class SharedGraph {
 public:
  SharedGraph() = default;
  explicit SharedGraph(FuncGraph graph) : graph_(std::move(graph)) {}

  template <class Work>
  auto Read(const Work& work) const {
    std::shared_mutex& mutex = Mutex();
    const WithoutGil released;
    const std::shared_lock lock(mutex);
    return work(graph_);
  }

  template <class Work>
  auto Change(const Work& work) {
    std::shared_mutex& mutex = Mutex();
    const WithoutGil released;
    const std::unique_lock lock(mutex);
    const NoFork no_fork;
    return work(graph_);
  }

 private:
  /// With the GIL. A child has none of the threads that held the lock, and no change is half made.
  std::shared_mutex& Mutex() const {
    if (std::exchange(fork_depth_, ForkDepth()) != ForkDepth()) std::construct_at(&mutex_);
    return mutex_;
  }

  mutable uint64_t fork_depth_ = ForkDepth();
  mutable std::shared_mutex mutex_;
  FuncGraph graph_;
};

}  // namespace sporadic::python
