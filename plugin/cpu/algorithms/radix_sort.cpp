#include "algorithms/radix_sort.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "algorithms/chunks.h"

namespace sporadic::cpu {
namespace {

/// With more buckets, the lines being written no longer fit the first-level cache.
constexpr int64_t kWidestDigit = 8;

int64_t BitWidth(int64_t number) {
  return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(number)));
}

}  // namespace

KeyedValues SortByKey(KernelContext& context, KeyedValues pairs, int64_t key_limit) {
  const int64_t count = std::ssize(pairs.keys);
  if (count < 2 || key_limit < 2) return pairs;
  const int64_t key_bits = BitWidth(key_limit - 1);
  const int64_t passes = CeilDiv(key_bits, std::min(kWidestDigit, BitWidth(count)));
  const int64_t digit_bits = CeilDiv(key_bits, passes);
  const int64_t buckets = int64_t{1} << digit_bits;
  const int64_t chunks = CeilDiv(count, kChunkSize);

  KeyedValues spare{context.Scratch<int64_t>(count), context.Scratch<int64_t>(count)};
  const std::span<int64_t> cursors = context.Scratch<int64_t>(chunks * buckets);
  const auto cursors_at = [&](int64_t begin) { return &cursors[begin / kChunkSize * buckets]; };
  for (int64_t shift = 0; shift < key_bits; shift += digit_bits) {
    const auto digit = [=](int64_t key) { return key >> shift & (buckets - 1); };

    ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
      int64_t* const counts = cursors_at(begin);
      std::fill_n(counts, buckets, 0);
      for (const int64_t key : pairs.keys.subspan(begin, end - begin)) ++counts[digit(key)];
    });
    int64_t position = 0;
    for (int64_t bucket = 0; bucket < buckets; ++bucket) {
      for (int64_t chunk = 0; chunk < chunks; ++chunk) {
        position += std::exchange(cursors[chunk * buckets + bucket], position);
      }
    }
    ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
      int64_t* const next = cursors_at(begin);
      for (int64_t i = begin; i < end; ++i) {
        const int64_t place = next[digit(pairs.keys[i])]++;
        spare.keys[place] = pairs.keys[i];
        spare.values[place] = pairs.values[i];
      }
    });
    std::swap(pairs, spare);
  }
  return pairs;
}

}  // namespace sporadic::cpu
