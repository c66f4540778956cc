#pragma once

#include <sporadic/internal/scalar_math.h>

#include "algorithms/elements.h"
#include "algorithms/hash_tables.h"
#include "algorithms/radix_sort.h"

// Many keys are hashed part by part, so that tables are built in parallel and probed within the
// cache.

namespace sporadic::cpu {

/// A table of so many keys stays in the second-level cache.
inline constexpr int64_t kKeysPerTable = int64_t{1} << 15;
inline constexpr int64_t kProbeCost = 8;

/// Keys that are equal exactly when the numbers are. Every NaN becomes `nan_key`.
inline std::span<const uint64_t> NumberKeys(KernelContext& context, const Tensor& numbers,
                                            uint64_t nan_key) {
  return Dispatch<kRealOrBool - dtypes::kSigned>(
      SummedAs(numbers.dtype()), [&]<class T>() -> std::span<const uint64_t> {
        const T* const elements = Data<T>(numbers);
        if constexpr (std::is_same_v<T, uint64_t>) return {elements, elements + numbers.size()};
        return Tabulate<uint64_t>(context, numbers.size(), [=](int64_t i) -> uint64_t {
          if constexpr (std::is_integral_v<T>) {
            return elements[i];
          } else {
            const double number = elements[i];
            return std::isnan(number) ? nan_key
                                      : std::bit_cast<uint64_t>(number + 0.0);  // -0 becomes 0.
          }
        });
      });
}

inline int PartitionBits(int64_t keys) {
  return std::min(kWidestDigit, BitsBelow(CeilDiv(keys, kKeysPerTable)));
}

/// Equal keys get the same part, of 2^bits. The parts' order is kept in `positions`.
template <class Key>
Groups Partition(KernelContext& context, std::span<const Key> keys, int bits,
                 std::span<int64_t> positions) {
  if (bits == 0) {
    return {Tabulate<int64_t>(context, 2, [=](int64_t i) { return i * std::ssize(keys); }), {}};
  }
  constexpr int kUnusedBits = 16;  // A table uses the lowest 8 bits of a hash, and the highest.
  const auto part_of = [=, hash = SeededHash()](int64_t i) {
    return static_cast<uint16_t>(hash(keys[i]) >> kUnusedBits & ((1U << bits) - 1));
  };
  return GroupByDigit(context, Tabulate<uint16_t>(context, std::ssize(keys), part_of), bits,
                      positions);
}

/// Calls `visit(i)` for the position of each key in the part, ascending.
template <class Key, class Visit>
void ForEachInPart(const KernelContext& context, std::span<const Key> keys, const Groups& parts,
                   int64_t part, const Visit& visit) {
  Heartbeat beat(context);  // One key may fill a part.
  for (int64_t i = parts.pointers[part], end = parts.pointers[part + 1]; i < end; ++i) {
    if (i + kLookahead < end) __builtin_prefetch(&keys[parts.order[i + kLookahead]]);
    beat();
    visit(parts.order[i]);
  }
}

}  // namespace sporadic::cpu
