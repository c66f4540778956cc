#include "algorithms/radix_sort.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "algorithms/counted.h"
#include "algorithms/counting_sort.h"
#include "algorithms/indices.h"
#include "algorithms/scan.h"

namespace sporadic::cpu {
namespace {

constexpr int kNarrowestDigit = 4;
/// So many words and their copy fit the second-level cache.
constexpr int64_t kCachedWords = 2 * kChunkSize;
/// Fewer words cannot pay for the buckets.
constexpr int64_t kFewestCounted = 48;

/// One parallel pass of a counting sort: calls `put(item_at(i), where it goes)` for each i in
/// [0, count), stably. `starts` gets where each bucket starts, and the end.
template <class ItemAt, class BucketOf, class Put>
void Distribute(const KernelContext& context, int64_t count, std::span<int64_t> starts,
                const ItemAt& item_at, const BucketOf& bucket_of, const Put& put) {
  const int64_t buckets = std::ssize(starts) - 1;
  const int64_t chunks = CeilDiv(count, kChunkSize);
  CountedVector<int64_t> cursors(chunks * buckets, context.working_memory());
  const auto advance_cursors = [&](const auto& visit) {
    ForEachChunk(context, count, [&](int64_t begin, int64_t end) {
      int64_t* const own = &cursors[begin / kChunkSize * buckets];
      ScatterToBuckets(
          begin, end, item_at, [=](auto item) -> int64_t& { return own[bucket_of(item)]; }, visit);
    });
  };
  advance_cursors([](auto /*item*/, int64_t /*place*/) {});
  for (int64_t bucket = 0, next = 0; bucket < buckets; ++bucket) {
    starts[bucket] = next;
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      next += std::exchange(cursors[chunk * buckets + bucket], next);
    }
  }
  starts[buckets] = count;
  advance_cursors(put);
}

/// Sorts words that hold a key above the position that it came from, and unpacks them. Large ranges
/// are split by their top digit, in parallel, until each can be finished within the cache.
class WordSorter {
 public:
  WordSorter(const KernelContext& context, int64_t* keys, int64_t* positions, int position_bits)
      : context_(&context), keys_(keys), positions_(positions), position_bits_(position_bits) {}

  /// The `count` words at `begin` of `words` differ only in their positions and the low `bits` of
  /// their keys. `words` and `spare` are the two result buffers, in either order.
  void Sort(int64_t* words, int64_t* spare, int64_t begin, int64_t count, int bits) const {
    if (count > kCachedWords && bits > 0) {
      const int wanted = BitsBelow(CeilDiv(8 * count, kCachedWords));
      const int digit_bits = std::min(bits, std::clamp(wanted, kNarrowestDigit, kWidestDigit));
      bits -= digit_bits;
      const auto starts = Split(words + begin, spare + begin, count, bits, digit_bits);
      context_->ParallelFor(std::ssize(starts) - 1, [&](int64_t b) {
        Sort(spare, words, begin + starts[b], starts[b + 1] - starts[b], bits);
      });
      return;
    }
    const int64_t* sorted = SortInCache(words + begin, spare + begin, count, bits);
    ForEach(*context_, count,
            [sorted, keys = keys_ + begin, positions = positions_ + begin,
             shift = position_bits_](int64_t i) {
              const int64_t word = sorted[i];
              keys[i] = word >> shift;
              positions[i] = word & ((int64_t{1} << shift) - 1);
            });
  }

 private:
  struct Digit {
    int shift;
    int64_t buckets;

    /// Calls `put(word, its bucket's cursor++)` for each word.
    template <class Put>
    void Advance(std::span<const int64_t> words, std::span<int64_t> cursors, const Put& put) const {
      ScatterToBuckets(
          0, std::ssize(words), [=](int64_t i) { return words[i]; },
          [cursors, digit = *this](int64_t word) -> int64_t& { return cursors[digit(word)]; }, put);
    }
    int64_t operator()(int64_t word) const { return word >> shift & (buckets - 1); }
  };

  /// Returns where each bucket starts, and the end.
  std::vector<int64_t> Split(const int64_t* from, int64_t* to, int64_t count, int lower_bits,
                             int digit_bits) const {
    const Digit digit{position_bits_ + lower_bits, int64_t{1} << digit_bits};
    std::vector<int64_t> starts(digit.buckets + 1);
    Distribute(
        *context_, count, starts, [=](int64_t i) { return from[i]; }, digit,
        [=](int64_t word, int64_t place) { to[place] = word; });
    return starts;
  }

  /// Returns the buffer that has the result.
  const int64_t* SortInCache(int64_t* from, int64_t* to, int64_t count, int bits) const {
    if (bits == 0) return from;
    if (count < kFewestCounted) {
      std::sort(from, from + count);  // The positions break ties, so it is stable.
      return from;
    }
    const int64_t passes = CeilDiv(bits, std::min(kWidestDigit, BitsBelow(count)));
    const auto digit_bits = static_cast<int>(CeilDiv(bits, passes));
    std::array<int64_t, size_t{1} << kWidestDigit> storage;
    const std::span cursors(storage.data(), size_t{1} << digit_bits);
    for (int low = 0; low < bits; low += digit_bits) {
      const Digit digit{position_bits_ + low, std::ssize(cursors)};
      std::ranges::fill(cursors, 0);
      digit.Advance({from, from + count}, cursors, [](int64_t /*word*/, int64_t /*place*/) {});
      ExclusiveScan(cursors);
      digit.Advance({from, from + count}, cursors,
                    [=](int64_t word, int64_t place) { to[place] = word; });
      std::swap(from, to);
    }
    return from;
  }

  const KernelContext* context_;
  int64_t* keys_;
  int64_t* positions_;
  int position_bits_;
};

/// For keys too wide to share a word with their positions: by the low bits, and then by the rest.
Sorted SortInTwoRounds(KernelContext& context, std::span<int64_t> keys, int key_bits,
                       int low_bits) {
  const int64_t count = std::ssize(keys);
  const auto lows = Tabulate<int64_t>(
      context, count, [=](int64_t i) { return keys[i] & ((int64_t{1} << low_bits) - 1); });
  const Sorted low = SortKeys(context, lows, low_bits);
  const auto highs =
      Tabulate<int64_t>(context, count, [=](int64_t i) { return keys[low.order[i]] >> low_bits; });
  const Sorted high = SortKeys(context, highs, key_bits - low_bits);
  ForEach(context, count,
          [=](int64_t i) { keys[i] = high.keys[i] << low_bits | low.keys[high.order[i]]; });
  return {keys, Compose(context, low.order, high.order)};
}

}  // namespace

Sorted SortKeys(KernelContext& context, std::span<int64_t> keys, int key_bits) {
  const int64_t count = std::ssize(keys);
  if (!FindFirst(context, 1, count, [=](int64_t i) { return keys[i] < keys[i - 1]; })) {
    return {keys, {}};
  }
  const int position_bits = BitsBelow(count);
  if (key_bits + position_bits > 63) {
    return SortInTwoRounds(context, keys, key_bits, 63 - position_bits);
  }
  ForEach(context, count, [=](int64_t i) { keys[i] = keys[i] << position_bits | i; });
  const std::span<int64_t> positions = context.Scratch<int64_t>(count);
  WordSorter(context, keys.data(), positions.data(), position_bits)
      .Sort(keys.data(), positions.data(), 0, count, key_bits);
  return {keys, {positions}};
}

Groups GroupByDigit(KernelContext& context, std::span<const uint16_t> keys, int bits,
                    std::span<int64_t> positions) {
  const std::span<int64_t> pointers = context.Scratch<int64_t>((int64_t{1} << bits) + 1);
  Distribute(
      context, std::ssize(keys), pointers, [=](int64_t i) { return std::pair(keys[i], i); },
      [](auto item) { return item.first; },
      [=](auto item, int64_t place) { positions[place] = item.second; });
  return {pointers, {positions}};
}

}  // namespace sporadic::cpu
