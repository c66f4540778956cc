#pragma once

#include <sporadic/internal/fork.h>

#include <list>
#include <mutex>

#include "scheduler.h"
#include "waiting_line.h"

namespace sporadic {

/// Lends each concurrent run a scheduler, and drops those that recent runs have not needed.
class SchedulerPool {
 public:
  SchedulerPool(const Plan& plan, const ThreadPool& threads) : plan_(&plan), threads_(&threads) {}

  /// As `Scheduler::Run`, from any thread. A run that is short of memory only because of others
  /// lets go of all it has, so that none wait for each other. It starts again in its turn, and
  /// then waits for what it needs.
  TensorMap Run(const Request& request);

 private:
  struct Runner {
    Runner(const Plan& plan, const ThreadPool& threads)
        : workspace(plan), scheduler(plan, threads, workspace) {}

    Workspace workspace;
    Scheduler scheduler;
  };

  TensorMap Attempt(const Request& request, const BufferPool::MakeRoom& make_room);
  void DropIdle();
  /// Whether there is no scheduler but the caller's.
  bool IsAlone();

  // A runner travels as a list of one, so that handing it back cannot fail.
  std::list<Runner> Take();
  void HandBack(std::list<Runner> lent);

  const Plan* plan_;
  const ThreadPool* threads_;
  WaitingLine crowded_out_;

  ForkSafe<std::mutex> mutex_;
  std::list<Runner> idle_;  // The most recently used comes first.
  size_t untouched_ = 0;    // The fewest idle ones at any time since the last trim.
  uint64_t runs_ = 0;
  int lent_ = 0;
  uint64_t fork_depth_ = ForkDepth();  // Those lent before a fork never come back.
};

}  // namespace sporadic
