#pragma once

#include <list>
#include <mutex>
#include <span>
#include <vector>

#include "scheduler.h"

namespace sporadic {

/// Lends each concurrent run a scheduler, and drops those that recent runs have not needed.
class SchedulerPool {
 public:
  SchedulerPool(const Plan& plan, const ThreadPool& threads, std::span<Tensor> variables)
      : plan_(&plan), threads_(&threads), variables_(variables) {}

  /// As `Scheduler::Run`, from any thread.
  std::vector<Tensor> Run(std::span<const Tensor> inputs, Profile* profile);

 private:
  // A scheduler travels as a list of one, so that handing it back cannot fail.
  std::list<Scheduler> Take();
  void HandBack(std::list<Scheduler> lent);

  const Plan* plan_;
  const ThreadPool* threads_;
  std::span<Tensor> variables_;

  std::mutex mutex_;
  std::list<Scheduler> idle_;  // The most recently used comes first.
  size_t untouched_ = 0;       // The fewest idle ones at any time since the last trim.
  uint64_t runs_ = 0;
};

}  // namespace sporadic
