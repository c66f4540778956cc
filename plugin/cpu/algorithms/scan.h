#pragma once

#include "algorithms/chunks.h"

// Count, scan, fill: how a kernel finds the size of an output, and each item's place in it.

namespace sporadic::cpu {

/// Turns lengths into the place where each starts, and returns their sum. Refuses one beyond int64.
int64_t ExclusiveScan(std::span<int64_t> lengths);
/// The same in parallel, for all but the last element, which gets the sum.
void ScanToPointers(KernelContext& context, std::span<int64_t> lengths);

/// The `count + 1` pointers of rows that have `length(row)` entries.
template <class Length>
std::span<int64_t> PointersOfLengths(KernelContext& context, int64_t count, const Length& length,
                                     int64_t cost = 1) {
  const std::span<int64_t> pointers = context.Scratch<int64_t>(count + 1);
  ForEach(context, count, [=](int64_t row) { pointers[row] = length(row); }, cost);
  ScanToPointers(context, pointers);
  return pointers;
}

/// Joins the first `counts[c]` elements of each chunk c of `chunks`.
std::span<int64_t> JoinChunks(KernelContext& context, std::span<int64_t> chunks,
                              std::span<int64_t> counts);

/// Each i in [0, count) that `keep` accepts, ascending. One more element may be written after them.
template <class Keep>
std::span<int64_t> Select(KernelContext& context, int64_t count, const Keep& keep) {
  const int64_t chunks = CeilDiv(count, kChunkSize);
  const std::span<int64_t> scratch = context.Scratch<int64_t>(chunks + count + 1);
  const std::span<int64_t> counts = scratch.first(chunks);
  const std::span<int64_t> kept = scratch.subspan(chunks);
  ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
    const Keep local = keep;
    int64_t* const out = kept.data();
    int64_t next = begin;
    for (int64_t i = begin; i < end; ++i) {
      out[next] = i;
      next += local(i) ? 1 : 0;
    }
    counts[begin / kChunkSize] = next - begin;
  });
  return JoinChunks(context, kept, counts);
}

/// The same for stored flags, which are cheap to read twice, so it needs no memory but `room`. That
/// has an element for each flag, and none is written after the result.
std::span<int64_t> SelectFlagged(KernelContext& context, std::span<const bool> flags,
                                 std::span<int64_t> room);

}  // namespace sporadic::cpu
