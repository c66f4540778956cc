#include "interrupts.h"

#include <nanobind/nanobind.h>
#include <pthread.h>

#include <csignal>
#include <utility>

namespace sporadic::python {
namespace {

unsigned long main_thread = 0;  // NOLINT(google-runtime-int): Python's type.

struct sigaction pythons_action;
std::atomic<bool> is_overheard = false;

void Overhear(int signal) {
  is_overheard = true;
  pythons_action.sa_handler(signal);
}

bool StartOverhearing() {
  is_overheard = false;
  sigaction(SIGINT, nullptr, &pythons_action);
  struct sigaction action = pythons_action;
  const auto handler = std::exchange(action.sa_handler, Overhear);
  const bool can_be_called = handler != SIG_DFL && handler != SIG_IGN && handler != Overhear &&
                             (action.sa_flags & SA_SIGINFO) == 0;
  return can_be_called && sigaction(SIGINT, &action, nullptr) == 0;
}

}  // namespace

void Interrupts::NoteMainThread() {
  const auto thread = nanobind::module_::import_("threading").attr("main_thread")();
  main_thread = nanobind::cast<decltype(main_thread)>(thread.attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

bool Interrupts::IsMainThread() { return PyThread_get_thread_ident() == main_thread; }

bool Interrupts::Poll() {
  if (IsMainThread()) {
    const PyGILState_STATE state = PyGILState_Ensure();
    is_taken_ = is_taken_ || PyOS_InterruptOccurred() != 0;
    PyGILState_Release(state);
    return is_taken_;
  }
  // Python tells only the main thread, which may be waiting for this one.
  if (!has_tried_to_overhear_.exchange(true)) overhears_ = StartOverhearing();
  return is_overheard;
}

void Interrupts::StopOverhearing() {
  if (std::exchange(overhears_, false)) sigaction(SIGINT, &pythons_action, nullptr);
}

bool Interrupts::Deliver() {
  StopOverhearing();
  if (!is_taken_ && !has_tried_to_overhear_) return false;
  const bool was_overheard = is_overheard.exchange(false);
  if (std::exchange(is_taken_, false)) {
    const auto handler = nanobind::module_::import_("signal").attr("getsignal")(SIGINT);
    if (PyCallable_Check(handler.ptr()) != 0) handler(SIGINT, nanobind::none());
    return true;
  }
  if (was_overheard && PyErr_CheckSignals() != 0) throw nanobind::python_error();
  return was_overheard;
}

}  // namespace sporadic::python
