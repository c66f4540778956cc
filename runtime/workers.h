#pragma once

#include <functional>

// The threads that help all sessions. oneTBB gives them their tasks, but they are started here: a
// worker of its own that the system refuses would end the process.

namespace sporadic::workers {

/// A session may ask for this many threads on any machine, so that users can check that a result
/// does not depend on their number.
inline constexpr int kOnAnyMachine = 16;

/// Ask before any use of oneTBB. It is false in a child that was forked after oneTBB had started,
/// where any lock of that library may be taken for good.
bool AreAvailable();

/// Calls `work` where the tasks that it spawns reach the workers, and where waiting for those takes
/// up no other caller's. Returns false at once if many callers are there already.
bool TryEnter(const std::function<void()>& work);

/// Counts a task that wants a worker, and starts one if all are spoken for and there are fewer than
/// `most`. Whoever spawned the task runs it in the end if no worker does.
void Request(int most) noexcept;
/// For each request, when its task has ended.
void Release() noexcept;

}  // namespace sporadic::workers
