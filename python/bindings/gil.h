#pragma once

#include <nanobind/nanobind.h>

namespace sporadic::python {

/// Lets other Python threads run while it lives. Unlike nanobind's guard, it is safe in a daemon
/// thread that is still at work when the interpreter exits.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// Makes the exit wait for such work, which needs the library's static objects.
  static void AwaitAtExit();

 private:
  PyThreadState* thread_;
};

template <class Work>
auto RunWithoutGil(const Work& work) {
  const WithoutGil released;
  return work();
}

}  // namespace sporadic::python
