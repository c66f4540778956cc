#pragma once

#include <sporadic/error.h>

namespace sporadic::test {

/// Small, so that the largest inputs that are accepted take no time.
inline constexpr int64_t kFuzzMemory = int64_t{1} << 20;

inline bool IsOrdinary(const Error& error) { return error.kind() != ErrorKind::kInternal; }

}  // namespace sporadic::test
