#include "waiting_line.h"

#include <utility>

namespace sporadic {

WaitingLine::Turn::Turn(WaitingLine& line, const Watch& watch) : line_(&line) {
  constexpr std::chrono::milliseconds kTimeBetweenChecks(2);
  std::unique_lock lock(line.mutex_);
  if (std::exchange(line.fork_depth_, ForkDepth()) != ForkDepth() && !line.turns_.empty()) {
    line.is_abandoned_ = true;
    line.turns_.clear();
  }
  line.turns_.push_back(this);
  while (!called_.wait_for(lock, kTimeBetweenChecks, [&] { return line.turns_.front() == this; })) {
    lock.unlock();
    try {
      watch.Check();
    } catch (...) {
      Leave();
      throw;
    }
    lock.lock();
  }
}

WaitingLine::Turn::~Turn() { Leave(); }

void WaitingLine::Turn::Leave() {
  const std::scoped_lock lock(line_->mutex_);
  line_->turns_.remove(this);
  if (!line_->turns_.empty()) line_->turns_.front()->called_.notify_one();
}

}  // namespace sporadic
