#pragma once

#include <sporadic/session.h>

#include <atomic>

namespace sporadic::python {

/// Notices Ctrl-C during work without the GIL, if that was started on Python's main thread.
class Interrupts {
 public:
  static void NoteMainThread();

  /// Returns `work(options)`, unless Ctrl-C stops it. Python's handler runs only then, as it may
  /// use the session. If that raises nothing, the work starts again.
  template <class Work>
  static auto Allowing(RunOptions options, const Work& work) {
    if (!IsMainThread()) return work(options);
    while (true) {
      Interrupts interrupts;
      options.is_interrupted = [&] { return interrupts.Poll(); };
      try {
        auto result = work(options);
        interrupts.Deliver();
        return result;
      } catch (const Error& error) {
        if (!interrupts.Deliver() || error.kind() != ErrorKind::kCancelled) throw;
      }
    }
  }

  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts() { StopOverhearing(); }

 private:
  Interrupts() = default;
  static bool IsMainThread();

  bool Poll();
  void StopOverhearing();
  /// Runs the handler, if there was an interrupt.
  bool Deliver();

  bool is_taken_ = false;  // From Python, which then no longer knows of it.
  std::atomic<bool> has_tried_to_overhear_ = false;
  bool overhears_ = false;
};

}  // namespace sporadic::python
