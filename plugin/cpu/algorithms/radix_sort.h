#pragma once

#include <cstdint>
#include <span>

#include "unified/indices.h"

namespace sporadic::cpu {

/// With more buckets, the lines being written no longer fit the first-level cache.
inline constexpr int kWidestDigit = 9;

/// `GroupByKey` in one pass and less memory, for keys of `bits`, at most `kWidestDigit`. The order
/// is kept in `positions`, which has an element for each key.
Groups GroupByDigit(KernelContext& context, std::span<const uint16_t> keys, int bits,
                    std::span<int64_t> positions);

}  // namespace sporadic::cpu
