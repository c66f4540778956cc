#pragma once

#include <sporadic/session.h>

#include <atomic>
#include <chrono>

namespace sporadic {

/// Tells all threads of one run when it must stop.
class Watch {
 public:
  /// Refuses a run that should have stopped already. `options` outlives this.
  explicit Watch(const RunOptions& options);
  /// For work that nothing may stop.
  static const Watch& Never();

  /// Takes a few nanoseconds, and may notice a deadline one tick of the system's clock late.
  void Check() const {
    if (options_ != nullptr) CheckAt(CoarseTime());
  }

 private:
  using Clock = std::chrono::steady_clock;

  constexpr Watch() = default;
  static Clock::time_point CoarseTime();
  void CheckAt(Clock::time_point now) const;

  const RunOptions* options_ = nullptr;  // Null if they cannot stop it.
  Clock::time_point start_;
  mutable std::atomic<bool> is_interrupted_ = false;
};

}  // namespace sporadic
