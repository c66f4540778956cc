#include "gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace sporadic::python {
namespace {

std::atomic<int> threads_at_work = 0;

}  // namespace

WithoutGil::WithoutGil() {
  ++threads_at_work;
  thread_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  --threads_at_work;
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // An exiting interpreter ends this thread by unwinding its stack, which would abort the process
    // at the first `noexcept`. Python itself parks such threads from version 3.14 on.
    while (true) pause();
  }
}

void WithoutGil::AwaitAtExit() {
  pthread_atfork(nullptr, nullptr, [] { threads_at_work = 0; });
  Py_AtExit([] {
    while (threads_at_work > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
}

}  // namespace sporadic::python
