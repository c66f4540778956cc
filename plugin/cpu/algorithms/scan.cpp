#include "algorithms/scan.h"

#include <sporadic/internal/refusals.h>

#include <utility>

namespace sporadic::cpu {

int64_t ExclusiveScan(std::span<int64_t> lengths) {
  int64_t sum = 0;
  for (int64_t& length : lengths) {
    if (__builtin_add_overflow(sum, std::exchange(length, sum), &sum)) RefuseTooManyEntries();
  }
  return sum;
}

void ScanToPointers(KernelContext& context, std::span<int64_t> lengths) {
  const int64_t count = std::ssize(lengths) - 1;
  if (count <= kChunkSize) {
    lengths[count] = ExclusiveScan(lengths.first(count));
    return;
  }
  const std::span<int64_t> starts = context.Scratch<int64_t>(CeilDiv(count, kChunkSize));
  ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
    starts[begin / kChunkSize] = ExclusiveScan(lengths.subspan(begin, end - begin));
  });
  lengths[count] = ExclusiveScan(starts);
  ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
    const int64_t start = starts[begin / kChunkSize];
    for (int64_t& pointer : lengths.subspan(begin, end - begin)) pointer += start;
  });
}

std::span<int64_t> JoinChunks(KernelContext& context, std::span<int64_t> chunks,
                              std::span<int64_t> counts) {
  const int64_t total = ExclusiveScan(counts);
  if (counts.size() <= 1 || total == std::ssize(chunks) - 1) return chunks.first(total);
  const std::span<int64_t> joined = context.Scratch<int64_t>(total + 1);
  context.ParallelFor(std::ssize(counts), [&](int64_t chunk) {
    const int64_t end = chunk + 1 < std::ssize(counts) ? counts[chunk + 1] : total;
    std::copy_n(&chunks[chunk * kChunkSize], end - counts[chunk], &joined[counts[chunk]]);
  });
  return joined.first(total);
}

std::span<int64_t> SelectFlagged(KernelContext& context, std::span<const bool> flags,
                                 std::span<int64_t> room) {
  const int64_t count = std::ssize(flags);
  const auto flagged_in = [=](int64_t chunk) {
    const auto rest = flags.subspan(chunk * kChunkSize);
    return std::ranges::count(rest.first(std::min(std::ssize(rest), kChunkSize)), true);
  };
  const auto starts =
      PointersOfLengths(context, CeilDiv(count, kChunkSize), flagged_in, kChunkSize);
  ForEachChunk(context, count, [=](int64_t i, int64_t /*end*/) {
    const int64_t chunk = i / kChunkSize;
    for (int64_t next = starts[chunk], stop = starts[chunk + 1]; next < stop; ++i) {
      room[next] = i;
      next += flags[i] ? 1 : 0;
    }
  });
  return room.first(starts.back());
}

}  // namespace sporadic::cpu
