#pragma once

#include <sporadic/error.h>

#include <typeinfo>

namespace sporadic::test {

/// Small, so that the largest inputs that are accepted take no time.
inline constexpr int64_t kFuzzMemory = int64_t{1} << 20;

/// The library turns a broken kernel or a foreign exception into another kind of `Error`.
inline bool IsOrdinary(const Error& error) {
  return typeid(error) == typeid(Error) || typeid(error) == typeid(DeferredError);
}

}  // namespace sporadic::test
