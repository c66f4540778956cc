#pragma once

#include <sporadic/kernel.h>

#include <bit>
#include <cstdint>
#include <functional>
#include <span>

#include "algorithms/rows.h"

namespace sporadic::cpu {

/// With more buckets, the lines being written no longer fit the first-level cache.
inline constexpr int kWidestDigit = 9;

/// A permutation: `order[i]` is the item that comes i-th. By default, the identity.
struct Order {
  std::span<const int64_t> positions = {};

  bool is_identity() const { return positions.empty(); }
  int64_t operator[](int64_t i) const { return is_identity() ? i : positions[i]; }
  /// The first `count` positions in memory, even those of the identity.
  std::span<const int64_t> Spelled(KernelContext& context, int64_t count) const {
    return is_identity() ? Tabulate<int64_t>(context, count, std::identity())
                         : positions.first(count);
  }
};

struct Sorted {
  std::span<const int64_t> keys;
  Order order;
};

/// Sorts `keys`, which are not negative and have at most `key_bits`, stably and in their own
/// memory.
Sorted SortKeys(KernelContext& context, std::span<int64_t> keys, int key_bits);

/// `first`, and then `second` applied to its result.
Order Compose(KernelContext& context, Order first, Order second);

/// Group g has the items `order[i]`, for i from `pointers[g]` up to `pointers[g + 1]`, ascending.
struct Groups {
  Pointers pointers;
  Order order;

  int64_t size() const { return RowCount(pointers); }
  /// Needs a group that is not empty.
  int64_t first(int64_t group) const { return order[pointers[group]]; }
};

/// A group for each number in [0, count), where all `keys` are. It overwrites them.
Groups GroupByKey(KernelContext& context, std::span<int64_t> keys, int64_t count);

/// The same in one pass and less memory, for keys of `bits`, at most `kWidestDigit`. The order is
/// kept in `positions`, which has an element for each key.
Groups GroupByDigit(KernelContext& context, std::span<const uint16_t> keys, int bits,
                    std::span<int64_t> positions);

}  // namespace sporadic::cpu
