#include "scheduler_pool.h"

#include <algorithm>
#include <iterator>

namespace sporadic {
namespace {

/// Many, because a frame is dear to rebuild and bursts of requests recur.
constexpr uint64_t kRunsBetweenDrops = 1024;

}  // namespace

std::vector<Tensor> SchedulerPool::Run(std::span<const Tensor> inputs, Profile* profile) {
  std::list<Scheduler> lent = Take();
  std::vector<Tensor> outputs;
  try {
    outputs = lent.front().Run(inputs, profile);
  } catch (...) {
    HandBack(std::move(lent));
    throw;
  }
  HandBack(std::move(lent));
  return outputs;
}

std::list<Scheduler> SchedulerPool::Take() {
  std::list<Scheduler> lent;
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) lent.splice(lent.end(), idle_, idle_.begin());
    untouched_ = std::min(untouched_, idle_.size());
  }
  if (lent.empty()) lent.emplace_back(*plan_, *threads_, variables_);
  return lent;
}

void SchedulerPool::HandBack(std::list<Scheduler> lent) {
  std::list<Scheduler> dropped;  // Destroyed after the lock is released.
  const std::scoped_lock lock(mutex_);
  idle_.splice(idle_.begin(), lent);
  if (++runs_ % kRunsBetweenDrops != 0) return;
  dropped.splice(dropped.end(), idle_, std::prev(idle_.end(), static_cast<ptrdiff_t>(untouched_)),
                 idle_.end());
  untouched_ = idle_.size();
}

}  // namespace sporadic
