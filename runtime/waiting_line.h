#pragma once

#include <sporadic/internal/fork.h>

#include <condition_variable>
#include <list>
#include <mutex>

#include "watch.h"

namespace sporadic {

/// A lock for long work. Threads get it in the order in which they came, and may give up waiting.
class WaitingLine {
 public:
  class Turn {
   public:
    /// Waits for it, or throws what `watch` does.
    Turn(WaitingLine& line, const Watch& watch);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Whether a fork has left some earlier turn unfinished in this process.
    bool follows_abandoned() const { return line_->is_abandoned_; }

   private:
    void Leave();

    WaitingLine* line_;
    std::condition_variable_any called_;
  };

 private:
  ForkSafe<std::mutex> mutex_;
  std::list<Turn*> turns_;  // The first has the lock.
  uint64_t fork_depth_ = ForkDepth();
  bool is_abandoned_ = false;
};

}  // namespace sporadic
