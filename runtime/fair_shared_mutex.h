#pragma once

#include <mutex>
#include <shared_mutex>

namespace sporadic {

/// With std::shared_mutex alone, a steady overlap of readers keeps a writer out for ever.
class FairSharedMutex {
 public:
  void lock() {
    const std::scoped_lock turn(turnstile_);
    mutex_.lock();
  }
  void lock_shared() {
    const std::scoped_lock turn(turnstile_);
    mutex_.lock_shared();
  }
  void unlock() { mutex_.unlock(); }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::mutex turnstile_;
  std::shared_mutex mutex_;
};

}  // namespace sporadic
