#include "watch.h"

#include <sporadic/internal/message.h>

#include <ctime>

namespace sporadic {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenPolls(50);

}  // namespace

Watch::Watch(const RunOptions& options) {
  const bool has_deadline = options.deadline != Clock::time_point::max();
  if (!has_deadline && !options.cancel.stop_possible() && !options.is_interrupted) return;
  options_ = &options;
  start_ = has_deadline ? Clock::now() : CoarseTime();
  CheckAt(start_);
}

const Watch& Watch::Never() {
  static constinit const Watch never;
  return never;
}

Watch::Clock::time_point Watch::CoarseTime() {
#ifdef __linux__
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);  // It has the steady clock's origin.
  return Clock::time_point(std::chrono::seconds(now.tv_sec) +
                           std::chrono::nanoseconds(now.tv_nsec));
#else
  return Clock::now();
#endif
}

void Watch::CheckAt(Clock::time_point now) const {
  if (now >= options_->deadline) Fail(ErrorKind::kCancelled, "the run's deadline has passed");
  if (options_->cancel.stop_requested()) Fail(ErrorKind::kCancelled, "the run was cancelled");
  if (!options_->is_interrupted || now - start_ < kTimeBetweenPolls) return;
  thread_local Clock::time_point last_poll;
  if (!is_interrupted_ && now - last_poll >= kTimeBetweenPolls) {
    last_poll = now;
    if (options_->is_interrupted()) is_interrupted_ = true;
  }
  if (is_interrupted_) Fail(ErrorKind::kCancelled, "the run was interrupted");
}

}  // namespace sporadic
