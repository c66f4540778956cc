#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "backend.h"

#define __host__
#define __device__
#define SPORADIC_UNROLL
#define SPORADIC_UNROLL_BY_4
#define SPORADIC_KEEP_ROLLED

namespace sporadic::gpu {

inline constexpr int kWarpSize = 32;

namespace backend {

/// Threads run one after another. A result that depends on their order shows in one of the two.
bool IsDescending();
[[noreturn]] void Abort(const char* fault);
/// Runs each warp's lanes as fibers, which take turns at each shuffle.
void RunWarps(int64_t count, const std::function<void(int64_t)>& body);
void ExchangeWithLane(void* value, size_t size, int mask);
void CountLaunch();

template <class Body>
struct Launch {
  void operator()(Handle /*stream*/) const {
    CountLaunch();
    if (*fault != kNoFault) return;
    if (cooperate) return RunWarps(count, std::cref(body));
    const bool is_descending = IsDescending();
    for (int64_t i = 0; i < count; ++i) body(is_descending ? count - 1 - i : i);
  }

  const int64_t* fault;
  int64_t count;
  bool cooperate;
  Body body;
};

}  // namespace backend

inline void CheckAccess(int64_t index, int64_t size) {
  if (index < 0 || index >= size) backend::Abort("a kernel went outside its memory");
}

inline bool AtomicMin(int64_t* cell, int64_t value) {
  return value < std::exchange(*cell, std::min(*cell, value));
}
inline void AtomicMax(int64_t* cell, int64_t value) { *cell = std::max(*cell, value); }

template <class T>
T ShuffleXor(T value, int mask) {
  backend::ExchangeWithLane(&value, sizeof(T), mask);
  return value;
}

template <class T, int kCount>
T* WarpMemory() {
  static thread_local std::array<T, kCount> cells;
  return cells.data();
}
inline void SyncWarp() { ShuffleXor(0, 0); }

}  // namespace sporadic::gpu
