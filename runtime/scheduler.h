#pragma once

#include <sporadic/session.h>

#include <chrono>
#include <exception>
#include <span>
#include <vector>

#include "frame.h"

namespace sporadic {

/// Drives one run at a time through a plan, in a frame that it keeps for the next.
///
/// Steps are taken in graph order as they become ready. A light one runs at once on the caller's
/// thread. The others are set aside until they would keep every thread busy or nothing else is
/// ready, and then run side by side: so only a few large branches of a wide graph hold memory.
class Scheduler {
 public:
  Scheduler(const Plan& plan, const ThreadPool& threads, Workspace& workspace)
      : plan_(&plan),
        threads_(&threads),
        workspace_(&workspace),
        frame_(plan, threads, workspace) {}

  /// If several steps would fail, throws the error of the first in graph order.
  TensorMap Run(const Request& request, const BufferPool::MakeRoom& make_room);
  /// The same for a body, within a run that has the workspace and runs no other step meanwhile.
  std::vector<Tensor> RunBody(std::span<const Tensor> inputs, const Watch& watch);

 private:
  /// A device reports late, and at first only that something is amiss. A second attempt is careful.
  /// It also waits for each step that has replaced the user's nodes, so that those can be tried.
  template <class Attempt>
  auto RetryingLateErrors(const Attempt& attempt);
  TensorMap RunOnce(const Request& request, const BufferPool::MakeRoom& make_room);
  /// A guess at its work, in elements.
  int64_t WeightOf(size_t step) const;
  bool HasReadyStep() const { return !ready_.empty() && ready_.front() < first_failed_; }
  void RunSteps(const Watch& watch);
  [[noreturn]] void ThrowFailure(const Watch& watch);
  TensorMap Outputs() const;
  void RunTogether(std::span<const size_t> steps);
  /// Null if the step succeeded.
  std::exception_ptr TryLaunch(size_t step, int lane = 0, bool alone = true) noexcept;
  void Retire(size_t step, std::exception_ptr failure);

  const Plan* plan_;
  const ThreadPool* threads_;
  Workspace* workspace_;
  Frame frame_;

  std::vector<int> waits_;
  std::vector<size_t> ready_;  // A heap, with the earliest step in front.
  std::vector<size_t> aside_;
  std::vector<std::exception_ptr> failures_;  // Of those.
  size_t first_failed_ = 0;
  std::exception_ptr failure_;
  const Selection* selection_ = nullptr;
  Profile* profile_ = nullptr;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace sporadic
