#include <sporadic/internal/fork.h>

// The compiler takes a lock around the first use of each local static variable, and a child that is
// forked meanwhile would wait for it for ever. The linker's --wrap sends the library's calls of
// that lock here, so that `fork` waits instead.

namespace sporadic::static_guards {

int RealAcquire(void* guard) asm("__real___cxa_guard_acquire");
void RealRelease(void* guard) asm("__real___cxa_guard_release");
void RealAbort(void* guard) asm("__real___cxa_guard_abort");

int Acquire(void* guard) asm("__wrap___cxa_guard_acquire");
void Release(void* guard) asm("__wrap___cxa_guard_release");
void Abort(void* guard) asm("__wrap___cxa_guard_abort");

/// Nonzero if the caller is to initialise the variable, and then to call one of the other two.
int Acquire(void* guard) {
  const NoFork no_fork;
  const int is_first = RealAcquire(guard);
  if (is_first != 0) NoFork::Enter();
  return is_first;
}

void Release(void* guard) {
  RealRelease(guard);
  NoFork::Leave();
}

void Abort(void* guard) {
  RealAbort(guard);
  NoFork::Leave();
}

}  // namespace sporadic::static_guards
