#pragma once

#include <sporadic/graph.h>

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
    const WithoutGil released;
    const std::shared_lock lock(mutex_);
    return work(graph_);
  }

  template <class Work>
  auto Change(const Work& work) {
    const WithoutGil released;
    const std::unique_lock lock(mutex_);
    return work(graph_);
  }

 private:
  mutable std::shared_mutex mutex_;
  FuncGraph graph_;
};

}  // namespace sporadic::python
