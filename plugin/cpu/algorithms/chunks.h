#pragma once

#include <sporadic/internal/kernel_support.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

// Parallel loops over a range. A small one runs inline.

namespace sporadic::cpu {

/// Enough elements that a pass of about a nanosecond each pays for a task.
inline constexpr int64_t kChunkSize = int64_t{1} << 15;

/// How many elements ahead a gather prefetches, so that its cache misses overlap.
inline constexpr int64_t kLookahead = 32;

/// How many items make a task, if each is as much work as `cost` elements.
constexpr int64_t ItemsPerTask(int64_t cost) {
  return cost <= 1 ? kChunkSize : CeilDiv(kChunkSize, cost);
}

/// Calls `body(begin, end)` on consecutive ranges that cover [0, count).
template <class Body>
void ForEachChunk(const KernelContext& context, int64_t count, const Body& body, int64_t cost = 1) {
  const int64_t size = ItemsPerTask(cost);
  context.ParallelFor(CeilDiv(count, size), [&](int64_t chunk) {
    body(chunk * size, std::min(count, (chunk + 1) * size));
  });
}

/// Calls `body(i)` for each i in [0, count).
template <class Body>
void ForEach(const KernelContext& context, int64_t count, const Body& body, int64_t cost = 1) {
  const auto run_chunk = [&](int64_t begin, int64_t end) {
    const Body local =
        body;  // Its captures cannot alias what it writes, so they stay in registers.
    for (int64_t i = begin; i < end; ++i) local(i);
  };
  ForEachChunk(context, count, run_chunk, cost);
}

/// Lets a loop that cannot be cut into tasks notice that its run is cancelled.
template <class Context = KernelContext>
class Heartbeat {
 public:
  explicit Heartbeat(const Context& context) : context_(&context) {}

  /// Counts the work of so many elements.
  void operator()(int64_t work = 1) {
    left_ -= work;
    if (left_ > 0) return;
    left_ = kChunkSize;
    context_->CheckCancelled();
  }

 private:
  const Context* context_;
  int64_t left_ = kChunkSize;
};

template <class T>
void Fill(const KernelContext& context, T* elements, int64_t count, T value) {
  ForEach(context, count, [=](int64_t i) { elements[i] = value; });
}

/// Scratch memory that holds `element(i)` for each i in [0, count).
template <class T = int64_t, class Element>
std::span<T> Tabulate(KernelContext& context, int64_t count, const Element& element) {
  const std::span<T> table = context.Scratch<T>(count);
  ForEach(context, count, [=](int64_t i) { table[i] = element(i); });
  return table;
}

/// The first i in [first, count) that `matches`. It is made for checks, which seldom find one: the
/// pass over a chunk has no branch, so it vectorises.
template <class Matches>
std::optional<int64_t> FindFirst(const KernelContext& context, int64_t first, int64_t count,
                                 const Matches& matches) {
  std::atomic<int64_t> found = count;
  ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
    begin = std::max(begin, first);
    if (found < begin) return;
    int any = 0;
    for (int64_t i = begin; i < end; ++i) any |= static_cast<int>(matches(i));
    if (any == 0) return;
    while (begin + 1 < end && !matches(begin)) ++begin;
    int64_t known = found;
    while (begin < known && !found.compare_exchange_weak(known, begin)) continue;
  });
  return found < count ? std::optional(found.load()) : std::nullopt;
}

/// The largest of 0 and each `element(i)`.
template <class Element>
int64_t Largest(const KernelContext& context, int64_t count, const Element& element) {
  std::atomic<int64_t> largest = 0;
  ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
    int64_t own = 0;
    for (int64_t i = begin; i < end; ++i) own = std::max<int64_t>(own, element(i));
    int64_t known = largest;
    while (own > known && !largest.compare_exchange_weak(known, own)) continue;
  });
  return largest;
}

}  // namespace sporadic::cpu
