#include "scheduler_pool.h"

#include <sporadic/internal/message.h>

#include <algorithm>
#include <iterator>
#include <thread>
#include <utility>

namespace sporadic {
namespace {

/// Many, because a frame is dear to rebuild and bursts of requests recur.
constexpr uint64_t kRunsBetweenDrops = 1024;

}  // namespace

TensorMap SchedulerPool::Run(const Request& request) {
  std::atomic<bool> gave_way = false;
  try {
    return Attempt(request, [&](const Budget& budget, int64_t bytes, int64_t lent) {
      DropIdle();
      if (budget.TryAdd(bytes, lent)) return;
      if (bytes == 0 || IsAlone()) return budget.Add(bytes);
      gave_way = true;
      Fail(ErrorKind::kLimit, "other runs hold the session's memory");
    });
  } catch (const Error&) {
    if (!gave_way) throw;
  }
  const WaitingLine::Turn turn(crowded_out_, *request.watch);
  return Attempt(request, [&](const Budget& budget, int64_t bytes, int64_t lent) {
    const Budget::Claim claim(budget, bytes, lent);
    for (DropIdle(); !claim.TryAdd(); DropIdle()) {
      if (IsAlone()) return budget.Add(bytes);
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      request.watch->Check();
    }
  });
}

TensorMap SchedulerPool::Attempt(const Request& request, const BufferPool::MakeRoom& make_room) {
  std::list<Runner> lent = Take();
  TensorMap outputs;
  try {
    if (lent.empty()) lent.emplace_back(*plan_, *threads_);
    outputs = lent.front().scheduler.Run(request, make_room);
  } catch (...) {
    HandBack(std::move(lent));
    throw;
  }
  HandBack(std::move(lent));
  return outputs;
}

void SchedulerPool::DropIdle() {
  std::list<Runner> dropped;  // Destroyed after the lock is released.
  const std::scoped_lock lock(mutex_);
  dropped.swap(idle_);
  untouched_ = 0;
}

bool SchedulerPool::IsAlone() {
  const std::scoped_lock lock(mutex_);
  return lent_ == 1 && idle_.empty();
}

std::list<SchedulerPool::Runner> SchedulerPool::Take() {
  std::list<Runner> lent;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(fork_depth_, ForkDepth()) != ForkDepth()) lent_ = 0;
  ++lent_;
  if (!idle_.empty()) lent.splice(lent.end(), idle_, idle_.begin());
  untouched_ = std::min(untouched_, idle_.size());
  return lent;
}

void SchedulerPool::HandBack(std::list<Runner> lent) {
  std::list<Runner> dropped;  // Destroyed after the lock is released.
  const std::scoped_lock lock(mutex_);
  --lent_;
  idle_.splice(idle_.begin(), lent);
  if (++runs_ % kRunsBetweenDrops != 0) return;
  dropped.splice(dropped.end(), idle_, std::prev(idle_.end(), static_cast<ptrdiff_t>(untouched_)),
                 idle_.end());
  untouched_ = idle_.size();
}

}  // namespace sporadic
