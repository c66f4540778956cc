#pragma once

#include <sporadic/kernel.h>

#include <algorithm>
#include <cstdint>

namespace sporadic::cpu {

/// Enough elements that a pass of about a nanosecond each pays for a task.
inline constexpr int64_t kChunkSize = int64_t{1} << 15;

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// Calls `body(begin, end)` on consecutive ranges that cover [0, count), in parallel.
template <class Body>
void ForEachChunk(const KernelContext& context, int64_t count, const Body& body) {
  context.ParallelFor(CeilDiv(count, kChunkSize), [&](int64_t chunk) {
    body(chunk * kChunkSize, std::min(count, (chunk + 1) * kChunkSize));
  });
}

/// Scratch memory that holds `element(i)` for each i in [0, count).
template <class T, class Element>
std::span<T> Tabulate(KernelContext& context, int64_t count, const Element& element) {
  const std::span<T> table = context.Scratch<T>(count);
  ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) table[i] = element(i);
  });
  return table;
}

}  // namespace sporadic::cpu
