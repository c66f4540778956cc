#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The inner loop of a counting sort.

namespace sporadic::cpu {

/// Calls `put(item, cursor_of(item)++)` for each `item = item_at(i)` in [begin, end), in order.
/// A processor may hold each load until it knows where all earlier stores go, and here that takes a
/// load each. So several items are read before any is put.
template <class ItemAt, class CursorOf, class Put>
[[gnu::always_inline]] inline void ScatterToBuckets(int64_t begin, int64_t end,
                                                    const ItemAt item_at, const CursorOf cursor_of,
                                                    const Put put) {
  for (; begin + 4 <= end; begin += 4) {
    const std::array items{item_at(begin), item_at(begin + 1), item_at(begin + 2),
                           item_at(begin + 3)};
    const std::array places{cursor_of(items[0])++, cursor_of(items[1])++, cursor_of(items[2])++,
                            cursor_of(items[3])++};
    for (std::size_t i = 0; i < items.size(); ++i) put(items[i], places[i]);
  }
  for (; begin < end; ++begin) {
    const auto item = item_at(begin);
    put(item, cursor_of(item)++);
  }
}

}  // namespace sporadic::cpu
