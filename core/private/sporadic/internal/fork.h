#pragma once

#include <sporadic/error.h>

#include <cstdint>

// A forked child has only the thread that forked, so a lock that another held stays taken there.

namespace sporadic {

/// How many forks lie between the first process and this one.
SPORADIC_API uint64_t ForkDepth();

/// While one lives, `fork` in another thread waits. It is for short work that needs no other
/// thread.
class SPORADIC_API NoFork {
 public:
  NoFork() { Enter(); }
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork() { Leave(); }

  static void Enter() noexcept;
  static void Leave() noexcept;
};

/// A mutex for such work. A child always finds it free.
template <class Mutex>
class ForkSafe {
 public:
  void lock() {
    NoFork::Enter();
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    NoFork::Leave();
  }

 private:
  Mutex mutex_;
};

}  // namespace sporadic
